// The phrasebook's lines, and rewording, adding and striking them.

const SLOT = /\{((?:\\.|[^\\{}])+)\}|\[((?:\\.|[^\\[\]])+)\]/gsu;
const LINES_AT_ONCE = 60;
const CASES = { lower: "in small letters", upper: "in capitals", capital: "with a capital letter", title: "with a capital for each word", sentence: "as a sentence's start" };
const FUNCTIONS = {
  word: "its word", part: "its part", number: "its number", after: "what follows", before: "what precedes", item: "its item",
  count: "how many items it has", plus: "plus", minus: "minus", from: "taken from", times: "times", over: "divided by",
  percent: "as a percentage of", discount: "as a discount on", round: "rounded", floor: "rounded down", format: "written like",
  whole: "as a whole number", spell: "in words", ordinal: "as an ordinal", read: "read as a date like", date: "as a date like",
};

// What a line's signs mean, where a column's name alone does not say it.
function legendOf(text) {
  const meaning = (option) => {
    const [name, ...argument] = option.split(":");
    if (/^A.+B.+C$/s.test(option)) return `listed as ${option}`;
    return CASES[option] ?? (Object.hasOwn(FUNCTIONS, name) ? `${FUNCTIONS[name]} ${argument.join(":")}`.trim() : `in its form “${option}”`);
  };
  const entries = [...text.matchAll(SLOT)].flatMap(([all, slot, kind]) => {
    const [field, ...options] = slot?.match(/(?:\\.|[^\\|])+/gsu) ?? [];
    if (kind) return `${all} stands for the phrases of that name, below.`;
    return options.length ? `${all} is ${[field, ...options.map(meaning)].join(", ")}.` : [];
  });
  return [...new Set(entries)].join(" ");
}

function aboutGroup({ kind, join, gaps, isOpening, isFixed }) {
  if (gaps?.length) return [`Phrases for [${kind}]`, `No column holds what your texts have here, such as ${quoted(gaps)}.`];
  if (kind !== undefined) return [`Phrases for [${kind}]`, join ? `Those that suit a product are listed as “${join}”.` : "The one that suits a product takes that place."];
  if (isFixed) return ["Fixed wording", ""];
  return isOpening ? ["Opening sentences", "A text begins with one of these."] : ["Further sentences", "A text has those that suit its product, and says each cell once."];
}

const slotFor = (column, form) => `{${column.replace(/[\\{}[\]|]/g, "\\$&")}${form ? `|${form}` : ""}}`;

function addSlots(parent, text) {
  let done = 0;
  for (const { 0: all, 1: slot, index } of text.matchAll(SLOT)) {
    parent.append(text.slice(done, index));
    add(parent, "span", { textContent: all, className: slot ? "slot" : "place" });
    done = index + all.length;
  }
  parent.append(text.slice(done));
}

// A box that colours its slots.
function addSlotted(parent, properties) {
  const holder = add(parent, "div", { className: "slotted" });
  const copy = add(holder, "div", { ariaHidden: true, dir: "auto" });
  const box = add(holder, "textarea", { rows: 1, dir: "auto", spellcheck: false, ...properties });
  const colour = () => (copy.replaceChildren(), addSlots(copy, `${box.value} `));
  for (const event of ["input", "change"]) box.addEventListener(event, colour);
  return box;
}

// Buttons that put a column's slot into the box that had the focus last.
function showColumns(parent, boxes) {
  let [box] = boxes;
  for (const each of boxes) each.addEventListener("focus", () => (box = each));
  const holder = add(parent, "div", { className: "columns", role: "toolbar", ariaLabel: "Put in a column" });
  const form = add(holder, "select", { ariaLabel: "How the column is written" });
  const forms = [["", "as it is"], ...Object.entries(CASES).slice(0, 3), ["A, B and C", "as a list: A, B and C"]];
  for (const [value, textContent] of forms) add(form, "option", { value, textContent });
  const buttons = overview.columns.toSorted((a, b) => isHousekeeping(a) - isHousekeeping(b)).map((column) =>
    button(holder, column, () => {
      box.setRangeText(slotFor(column, box === boxes[0] && form.value), box.selectionStart, box.selectionEnd, "end");
      box.focus();
      box.dispatchEvent(new Event("input"));
    }),
  );
  // One tab stop, so that Keep is near.
  const rest = (at) => buttons.forEach((each, index) => (each.tabIndex = index === at ? 0 : -1));
  const move = (by) => {
    const to = (buttons.indexOf(document.activeElement) + by + buttons.length) % buttons.length;
    rest(to), buttons[to].focus();
  };
  rest(0);
  holder.onkeydown = (event) => act(event, { ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
}

// The boxes of a line. All but the first wait until the line has the focus.
function showBoxes(parent, line, hasGuard) {
  const text = addSlotted(parent, { value: line.text, ariaLabel: "The line", className: "wording", placeholder: "no words" });
  const tools = add(parent, "div", { className: "tools" });
  const label = add(line.when ? parent.insertBefore(document.createElement("div"), tools) : tools, "label", { textContent: "Only when", className: "guard", hidden: !hasGuard });
  const when = addSlotted(label, { value: line.when, className: "when", placeholder: "always, or such as {price} >= 50" });
  parent.addEventListener("focusin", ({ target }) => {
    if (![text, when].includes(target)) return;
    if (!tools.classList.contains("open")) showColumns(tools, [text, when]);
    tools.classList.add("open");
  });
  return { text, when, tools };
}

function showLineEditor(parent, line, at) {
  const { isFixed } = overview.wording.groups[line.group];
  const { text, when } = showBoxes(parent, line, !isFixed && !Object.keys(line.suits).length);
  const editor = new Editor(parent);
  const changeOf = () =>
    text.value === line.text && when.value === line.when ? null : { kind: "Reword", line: at, text: text.value, when: when.value, label: `rewording “${line.text}”` };
  for (const [name, box] of Object.entries({ text, when })) editor.watch(box, `${name} of ${line.group} ${line.text} ${line.when}`, changeOf, TYPING_A_LINE);
  const strike = () => (editor.discard(), editor.offer({ kind: "StrikeLine", line: at, label: `striking out “${line.text}”` }));
  return { edit: () => text.focus(), strike };
}

function showLine(parent, at, count, example) {
  const line = lines()[at];
  const article = add(parent, "article", { tabIndex: 0, id: `line-${at}`, className: "line" });
  const [own, side] = [add(article, "div"), add(article, "div")];
  const editor = isLive && showLineEditor(own, line, at);
  if (!isLive) addSlots(note(own, "", "wording"), line.text || "(no words)"), line.when && note(own, `Only when ${line.when}`);
  if (example) addWords(add(side, "p", { className: "example" }), example, at);
  const facts = [
    line.seen > 1 && `In ${number(line.seen)} of your texts.`,
    !line.text && "It adds no word.",
    ...Object.entries(line.states).map(([field, value]) => `It states ${field}${value && ` = ${value}`}.`),
    ...Object.entries(line.suits).map(([field, values]) => `Only when ${field} is ${values.join(" or ") || "filled"}.`),
    legendOf(line.text),
  ];
  const about = note(side, facts.filter(Boolean).join(" "));
  if (line.seen === 1) about.prepend(badge(about, "in only one text", "held"), " ");
  const buttons = add(side, "div", { className: "buttons" });
  count ? link(buttons, `Used for ${plural(count, "product")}`, { view: "products", line: at }) : add(buttons, "span", "Used for no product");
  if (!editor) return;
  button(buttons, "Strike out", editor.strike, "strike");
  article.onkeydown = (event) => act(event, { e: editor.edit });
}

// `group` is -1 for a sentence after all the others.
function showAdding(parent, group, title) {
  const name = `new line in ${group}`;
  const details = add(parent, "details", { className: "adding", id: `add-${group}`, open: drafts.has(name) || !lines().length });
  add(details, "summary", title);
  const { text, when, tools } = showBoxes(details, { text: "", when: "" }, true);
  text.placeholder = "Type its words, and choose columns for its slots";
  const says = add(add(tools, "label", "States, in its own words,"), "select", { className: "says" });
  for (const column of ["", ...overview.columns]) add(says, "option", { value: column, textContent: column || "no column" });
  const editor = new Editor(details, { after: () => main.querySelector("#add--1 summary")?.focus({ preventScroll: true }) });
  const changeOf = () => (text.value.trim() ? { kind: "AddLine", group, text: text.value, when: when.value, says: says.value, label: `adding “${text.value}”` } : null);
  for (const [part, box] of [["", text], [" when", when], [" says", says]]) editor.watch(box, name + part, changeOf, TYPING_A_LINE);
}

// A sentence at the end of the texts, for the user to finish.
async function beginLine(text) {
  drafts.set("new line in -1", text);
  await visit({ view: "wording" });
  main.querySelector("#add--1 textarea").focus();
}

// How many texts use each line, and the first that does.
function usesOfLines() {
  const uses = lines().map(() => ({ count: 0 }));
  overview.lineSetOf.forEach((set, product) => {
    for (const at of overview.lineSets[set]) uses[at].count++, (uses[at].first ??= product);
  });
  return uses;
}

views.wording = {
  title: () => "Wording",
  isOffered: () => Boolean(overview.wording),
  async layOut(parent) {
    const { groups } = overview.wording;
    const uses = usesOfLines();
    note(parent, lines().length
      ? `Every word of a written text comes from a cell, or from these ${plural(lines().length, "line")}.`
      : "There is no wording yet. Write the sentence that every text should begin with.", "about");
    for (const warning of overview.unusedLines ?? []) note(parent, warning, "warning");
    const showGroup = (group, own, examples) => {
      const [title, about] = aboutGroup(groups[group]);
      const isAgain = group > 0 && aboutGroup(groups[group - 1])[0] === title;
      add(parent, isAgain ? "h3" : "h2", isAgain ? "Then" : title);
      if (about && !isAgain) note(parent, about);
      for (const at of own) showLine(parent, at, uses[at].count, examples.get(uses[at].first));
      if (isLive && !groups[group].isFixed) showAdding(parent, group, "Add a line here");
    };
    return showList(parent, [...lines().keys()], async (shown) => {
      const firsts = [...new Set(shown.flatMap((at) => uses[at].first ?? []))];
      const examples = new Map((await source.products(firsts)).map((product) => [product.index, product]));
      const isLast = shown.at(-1) === lines().length - 1 || !shown.length;
      const lastPart = groups.findLastIndex((group) => group.kind === undefined);
      if (!lines().length) return void (isLive && showAdding(parent, -1, "Write a first line"));
      for (const group of groups.keys()) {
        const own = shown.filter((at) => lines()[at].group === group);
        if (own.length || (isLast && !lines().some((line) => line.group === group))) showGroup(group, own, examples);
        if (isLive && group === lastPart) showAdding(parent, -1, "Add a sentence at the end of the texts");
      }
    }, LINES_AT_ONCE);
  },
};
