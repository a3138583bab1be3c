// One row: its cells, its text, and what is wrong with it.

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/gu;

// A browser goes by the first letter, which may be that of a Latin name in an Arabic sentence.
function direction(row) {
  const own = row.words.filter((_, index) => row.sources[index] === null).join("");
  const letters = (/\p{L}/u.test(own) ? own : row.words.join("")).match(/\p{L}/gu) ?? [];
  return 2 * (letters.join("").match(RIGHT_TO_LEFT) ?? []).length > letters.length ? "rtl" : "ltr";
}

function titleOf(row) {
  return [row.name, row.key !== row.name && row.key, `row ${row.line}`].filter(Boolean).join(" · ");
}

function showCells(article, row) {
  const table = add(article, "table");
  const said = row.uses === undefined ? row.sources.map((record) => row.records[record]?.[0]) : fieldsSaidIn(row);
  const addLine = (field, value, isBlank) => {
    const line = add(table, "tr", { className: isBlank ? "blank" : "" });
    const name = add(line, "th", { textContent: field });
    add(line, "td", { textContent: value, dir: "auto" });
    if (row.omitted.includes(field)) {
      line.classList.add("omitted");
      add(name, "span", { className: "badge", textContent: "omitted" });
    } else if (row.words.length && !isBlank && !said.includes(field)) {
      line.classList.add("unsaid");
      add(name, "span", { className: "badge quiet", textContent: review.wording ? "not said" : "not quoted" });
    }
    return line;
  };
  const lines = row.records.map(([field, value]) => addLine(field, value, false));
  row.blanks.forEach((field) => addLine(field, "blank", true));
  return lines;
}

// Returns what the keys do with the words.
function showText(parent, row, lines) {
  const text = add(parent, "p", { className: "text", dir: direction(row) });
  const shown = wordsOf(row);
  let pointed = -1;
  const point = (index) => {
    words[pointed]?.classList.remove("pointed");
    lines.forEach((line) => line.classList.remove("source", "attended"));
    pointed = index;
    if (index < 0) return;
    words[index].classList.add("pointed");
    const { source } = shown[index];
    if (source !== null) lines[source].classList.add("source");
    else if (!isChanged(row)) lines[mostAttendedRecord(row, index)]?.classList.add("attended");
  };
  const toLine = (index) => shown[index]?.line >= 0 && visit({ view: "wording", line: shown[index].line });
  const words = addWords(text, shown, state.line);
  words.forEach((word, index) => {
    word.classList.toggle("unsupported", row.flagged.includes(index));
    word.onmouseenter = () => point(index);
    word.onmouseleave = () => point(-1);
    word.onclick = () => (review.wording ? toLine(index) : point(index));
  });
  const move = (by) => point(Math.min(Math.max(pointed + (text.dir === "rtl" ? -by : by), 0), words.length - 1));
  return { ArrowLeft: () => move(-1), ArrowRight: () => move(1), Enter: () => toLine(pointed) };
}

function showRow(parent, row) {
  const article = add(parent, "article", { tabIndex: 0, id: `row-${row.number}` });
  article.classList.toggle("flagged", isFlagged(row));
  add(article, "h2", { textContent: titleOf(row) + (row.records.length ? "" : " is empty"), dir: "auto" });
  if (!row.records.length) return;
  const side = add(article, "div");
  const lines = showCells(article, row);
  const actions = row.words.length ? showText(side, row, lines) : {};
  const note = (className, textContent) => add(side, "p", { className, textContent, dir: "auto" });
  if (row.present) note("note", "It has a text, which stays as it is."), note("present", row.present);
  if (row.held_back) note("warning", `Held back: ${row.held_back}.`), note("cure", row.cure);
  if (row.unsupported.length) note("warning", `Not in this row: ${row.unsupported.join("; ")}`);
  if (row.omitted.length && !row.held_back) note("warning", `Left out: ${row.omitted.join("; ")}`);
  if (isChanged(row)) note("note", PREVIEW);
  if (Object.keys(row.maps).length) {
    const details = add(article, "details");
    add(details, "summary", { textContent: "Attention heat maps", tabIndex: -1 });
    const maps = add(details, "div");
    details.ontoggle = () => maps.firstChild || showMaps(maps, row);
    actions.m = () => ((details.open = !details.open), details.ontoggle());
  }
  article.onkeydown = (event) => act(event, actions);
}
