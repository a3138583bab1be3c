// The phrasebook's lines: showing them, editing them, and what the edits do to the texts.

const { lines = [], uses = [], joins = {} } = review.wording ?? {};
const edits = new Map(); // a line's number to its new text, or to null if it is struck out
const PIECE = /\{((?:\\.|[^\\{}])+)\}|\[((?:\\.|[^\\[\]])+)\]|((?:\\.|[^\\{}[\]])+)|(.)/gsu;
const EXAMPLES = 2;
const PREVIEW = "A preview of your edits. Generating again gives the exact text.";

const unescaped = (text) => text.replace(/\\(.)/gsu, "$1");
const withoutTags = (text) => (review.wording.isHtml ? text.replace(/<\/?[a-z]\w*>/g, "") : text);
const linesOf = (row) => (uses[row.uses] ?? []).map(([of]) => of).filter(Number.isInteger);
const fieldsSaidIn = (row) => linesOf(row).flatMap((number) => lines[number].fields);
const isChanged = (row) => edits.size > 0 && linesOf(row).some((number) => edits.has(number));

function piecesOf(text) {
  return [...text.matchAll(PIECE)].map(([, slot, place, words, stray]) => ({
    field: slot && unescaped(slot.match(/(?:\\.|[^\\|])*/su)[0]),
    kind: place && unescaped(place),
    words: words && unescaped(words),
    stray,
  }));
}

// Why a line cannot be reworded so, if it cannot.
function mistakeIn(text, old) {
  const slots = (pieces) => pieces.flatMap(({ field, kind }) => (field ? `{${field}}` : kind ? `[${kind}]` : [])).sort();
  const [pieces, wanted] = [piecesOf(text), slots(piecesOf(old))];
  if (!text.trim()) return "To remove the line, strike it out.";
  if (pieces.some(({ stray }) => stray)) return "A bracket has no partner.";
  return String(slots(pieces)) === String(wanted) ? "" : `Keep its slots as they are: ${wanted.join(" ") || "none"}.`;
}

// A line that is struck out gives way to the commonest one that says the same.
function textFor(number) {
  if (edits.get(number) !== null) return edits.get(number);
  if (lines[number].isBoilerplate) return "";
  const other = lines.findIndex((line, each) => line.meaning === lines[number].meaning && edits.get(each) !== null);
  return other < 0 ? null : edits.get(other) ?? lines[other].text;
}

// Each with the record that it was copied from and the line that wrote it.
function wordsOf(row) {
  const own = uses[row.uses] ?? [];
  const lineOf = (use) => (use == null ? -1 : Number.isInteger(own[use][0]) ? own[use][0] : lineOf(own[use][1]));
  const isWithin = (use, outer) => use != null && (use === outer || isWithin(own[use][1], outer));
  let words = row.words.map((spelling, index) => {
    const use = row.owners[index];
    return { spelling, use, source: row.sources[index], line: lineOf(use) };
  });
  // Inner uses come later, and are rewritten first.
  for (const [use, [line]] of [...own.entries()].reverse()) {
    if (!edits.has(line)) continue;
    const first = words.findIndex((word) => isWithin(word.use, use));
    const old = words.slice(first, words.findLastIndex((word) => isWithin(word.use, use)) + 1);
    const text = textFor(line);
    const places = [...own.keys()].filter((each) => own[each][1] === use);
    const fresh = text === null ? old.map((word) => ({ ...word, isStruck: true })) : [];
    let space = old[0]?.spelling.startsWith(" ") ? " " : "";
    for (const { field, kind, words: plain } of text ? piecesOf(text) : []) {
      const [place] = kind ? places.splice(places.findIndex((each) => own[each][0] === kind), 1) : [];
      const taken = plain
        ? [{ spelling: withoutTags(plain), use, source: null, line }]
        : old.filter((word) => (kind ? isWithin(word.use, place) : word.use === use && row.records[word.source]?.[0] === field));
      fresh.push(...taken.map((word, index) => (index ? word : { ...word, spelling: space + (plain ? word.spelling : word.spelling.trimStart()) })));
      space = "";
    }
    if (first >= 0) words.splice(first, old.length, ...fresh);
  }
  return words;
}

function addWords(parent, words, lit) {
  return words.map(({ spelling, source, line, isStruck }) => {
    const [, before, textContent, after] = spelling.match(/^( *)(.*?)( *)$/s);
    parent.append(before);
    const word = add(parent, "span", { textContent, className: "word" });
    parent.append(after);
    word.classList.toggle("copied", source !== null);
    word.classList.toggle("lit", line >= 0 && line === lit);
    word.classList.toggle("struck", Boolean(isStruck));
    return word;
  });
}

function editedFile() {
  const file = [...review.wording.file];
  for (const [number, text] of edits) {
    const { place, literal, isBoilerplate } = lines[number];
    if (text !== null) {
      file[place] = file[place].replace(literal, () => JSON.stringify(text));
      continue;
    }
    let [first, last] = [place, place];
    while (isBoilerplate && !file[first].trimStart().startsWith("[[")) first -= 1;
    while (isBoilerplate && !(file[last + 1] ?? "[").trimStart().startsWith("[")) last += 1;
    for (let row = first; row <= last; row += 1) file[row] = `# ${file[row]}`;
  }
  return file.join("\n");
}

// Lines that only one text attests are the likeliest to be wrong, so they come first.
function usedLines() {
  const isRare = (line) => !line.isBoilerplate && line.seen <= 1;
  return [...lines.keys()].filter((number) => lines[number].count).sort((a, b) => isRare(lines[b]) - isRare(lines[a]));
}

function showLine(parent, number) {
  const line = lines[number];
  const article = add(parent, "article", { tabIndex: 0, id: `line-${number}`, className: "line" });
  const editor = add(article, "div");
  const box = add(editor, "textarea", { rows: 1, value: edits.get(number) ?? line.text, dir: "auto", ariaLabel: "The line" });
  const mistake = add(editor, "p", { className: "warning", role: "alert" });
  const facts = add(editor, "p", { className: "note" });
  if (line.seen === 1) add(facts, "span", { className: "badge", textContent: "in only one text" });
  const seen = line.isBoilerplate ? "In every text" : line.seen ? `In ${line.seen} of your texts` : "Not in your texts as it stands";
  const says = Object.entries(line.says).map(([field, value]) => `Says ${field} = ${value}`);
  const lists = piecesOf(line.text).flatMap(({ kind }) => (joins[kind] ? `Lists phrases as ${joins[kind]}` : []));
  facts.append(` ${[...(line.seen === 1 ? [] : [seen]), ...says, ...lists].join(" · ")}`);
  add(editor, "button", { textContent: `Used for ${plural(line.count, "product")}` }).onclick = () => visit({ view: "all", line: number });
  const strike = add(editor, "button", { className: "strike" });

  const side = add(article, "div");
  const examples = add(side, "div");
  if (line.taughtBy.length) {
    const details = add(side, "details", { open: line.seen === 1 });
    add(details, "summary", { textContent: `Taught by ${line.taughtBy.map((each) => `row ${each.line}`).join(", ")}` });
    for (const { text } of line.taughtBy) add(details, "p", { className: "present", textContent: text, dir: "auto" });
  }
  const rows = [];
  review.rows.some((row) => linesOf(row).includes(number) && rows.push(row) === EXAMPLES);
  article.refresh = () => {
    box.disabled = edits.get(number) === null;
    strike.textContent = box.disabled ? "Restore" : "Strike out";
    examples.replaceChildren();
    for (const row of rows) addWords(add(examples, "p", { className: "example", dir: direction(row) }), wordsOf(row), number);
    if (textFor(number) === null) add(examples, "p", { className: "warning", textContent: "These rows will get other wording, or be held back." });
  };
  article.refresh();

  const edit = (text) => {
    text === line.text ? edits.delete(number) : edits.set(number, text);
    for (const each of parent.children) each.refresh();
    showEdits();
  };
  box.oninput = () => (mistake.textContent = mistakeIn(box.value, line.text)) || edit(box.value);
  strike.onclick = () => ((box.value = line.text), (mistake.textContent = ""), edit(box.disabled ? line.text : null));
}
