const review = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/gu;

const FILTERS = {
  all: () => true,
  flagged: (row) => row.omitted.length > 0 || row.unsupported.length > 0 || row.held_back !== "",
  omitted: (row) => row.omitted.length > 0,
  unsupported: (row) => row.unsupported.length > 0,
};

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A browser goes by the first letter, which may be that of a Latin name in an Arabic sentence.
function direction(row) {
  const own = row.words.filter((_, index) => row.sources[index] === null).join("");
  const letters = (/\p{L}/u.test(own) ? own : row.words.join("")).match(/\p{L}/gu) ?? [];
  return 2 * (letters.join("").match(RIGHT_TO_LEFT) ?? []).length > letters.length ? "rtl" : "ltr";
}

function mostAttendedRecord(row, index) {
  const totals = row.records.map(() => 0);
  Object.values(row.maps).at(-1)?.[index].forEach((weight, cell) => (totals[row.cells[cell][0]] += weight));
  return totals.some(Boolean) ? totals.indexOf(Math.max(...totals)) : -1;
}

function drawMap(canvas, row, weights) {
  const step = 26, left = 190, top = 90;
  const width = left + step * row.words.length;
  const height = top + step * row.cells.length;
  const scale = Math.min(2, 16000 / Math.max(width, height));
  Object.assign(canvas, { width: width * scale, height: height * scale }).style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { fillStyle: "white", font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "center" });
  pen.fillRect(0, 0, width, height);
  weights.forEach((column, x) => column.forEach((percent, y) => {
    pen.fillStyle = `rgba(23, 78, 166, ${0.04 + 0.0096 * percent})`;
    pen.fillRect(left + x * step, top + y * step, step - 1, step - 1);
    pen.fillStyle = percent > 55 ? "white" : "#1c2430";
    if (percent >= 5) pen.fillText(percent, left + (x + 0.5) * step - 0.5, top + (y + 0.5) * step);
  }));
  const cut = (label, most) => (label.length > most ? `${label.slice(0, most - 1)}…` : label);
  Object.assign(pen, { fillStyle: "#1c2430", textAlign: "right" });
  row.cells.forEach(([record, token], y) => {
    const label = `${cut(row.records[record][0], 17)}: ${cut(token, 15)}`;
    pen.fillText(label, left - 4, top + (y + 0.5) * step, left - 6);
  });
  pen.rotate(-Math.PI / 2);
  pen.textAlign = "left";
  row.words.forEach((word, x) => pen.fillText(cut(word.trim(), 15), 4 - top, left + (x + 0.5) * step, top - 6));
}

// The map that the model uses comes first.
function showMaps(parent, row) {
  const scale = add(parent, "p", { className: "scale", textContent: "Weight: 0" });
  add(scale, "span");
  scale.append("100%");
  for (const [name, weights] of Object.entries(row.maps).reverse()) {
    const figure = add(parent, "figure");
    const caption = add(figure, "figcaption", { textContent: `${name} attention` });
    const canvas = add(add(figure, "div", { tabIndex: -1 }), "canvas");
    drawMap(canvas, row, weights);
    const download = `row-${row.number}-${name}.png`;
    add(caption, "button", { textContent: "Save PNG", tabIndex: -1 }).onclick = () =>
      Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download }).click();
  }
}

function showCells(article, row) {
  const table = add(article, "table");
  const addLine = (field, value) => {
    const line = add(table, "tr");
    const name = add(line, "th", { textContent: field });
    add(line, "td", { textContent: value, dir: "auto" });
    if (row.omitted.includes(field)) {
      line.classList.add("omitted");
      add(name, "span", { className: "badge", textContent: "omitted" });
    }
    return line;
  };
  const lines = row.records.map(([field, value]) => addLine(field, value));
  row.blanks.forEach((field) => addLine(field, "blank").classList.add("blank"));
  return lines;
}

// Returns a function that moves the pointer by some words.
function showText(parent, row, lines) {
  const text = add(parent, "p", { className: "text", dir: direction(row) });
  let pointed = -1;
  const point = (index) => {
    words[pointed]?.classList.remove("pointed");
    lines.forEach((line) => line.classList.remove("source", "attended"));
    pointed = index;
    if (index < 0) return;
    words[index].classList.add("pointed");
    const source = row.sources[index];
    lines[source ?? mostAttendedRecord(row, index)]?.classList.add(source === null ? "attended" : "source");
  };
  const words = row.words.map((spelling, index) => {
    if (spelling.startsWith(" ")) text.append(" ");
    const word = add(text, "span", { textContent: spelling.trim(), className: "word" });
    word.classList.toggle("copied", row.sources[index] !== null);
    word.classList.toggle("unsupported", row.flagged[index]);
    word.onmouseenter = word.onclick = () => point(index);
    word.onmouseleave = () => point(-1);
    return word;
  });
  return (by) => point(Math.min(Math.max(pointed + (text.dir === "rtl" ? -by : by), 0), words.length - 1));
}

function showRow(row, isFirst) {
  const article = add(document.querySelector("main"), "article", { tabIndex: 0, id: `row-${row.number}` });
  article.classList.toggle("flagged", FILTERS.flagged(row));
  add(article, "h2", { textContent: `Row ${row.number}${row.records.length ? "" : " is empty"}` });
  if (!row.records.length) return article;
  const lines = showCells(article, row);
  const side = add(article, "div");
  const movePointer = showText(side, row, lines);
  const warn = (what, items) => items.length && add(side, "p", { className: "warning", textContent: `${what}: ${items.join("; ")}` });
  warn("Held back", row.held_back ? [row.held_back] : []);
  warn("Not in this row", row.unsupported);
  warn("Left out", row.omitted);

  const actions = { ArrowLeft: () => movePointer(-1), ArrowRight: () => movePointer(1) };
  if (Object.keys(row.maps).length) {
    const details = add(article, "details");
    add(details, "summary", { textContent: "Attention heat maps", tabIndex: -1 });
    const maps = add(details, "div");
    details.ontoggle = () => maps.firstChild || showMaps(maps, row);
    actions.m = () => (details.open = !details.open);
    if (isFirst) {
      details.open = true;
      details.ontoggle();
    }
  }
  article.onkeydown = (event) => act(event, actions);
  return article;
}

function act(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

const articles = review.rows.map((row, index) => showRow(row, index === 0));
let current = -1;
articles.forEach((article, index) => article.addEventListener("focusin", () => (current = index)));

// Among the visible rows. With no flagged one among them, any will do.
function go(by, onlyFlagged) {
  const visible = [...articles.keys()].filter((index) => !articles[index].hidden);
  const flagged = visible.filter((index) => FILTERS.flagged(review.rows[index]));
  const stops = onlyFlagged && flagged.length ? flagged : visible;
  if (!stops.length) return;
  current = by > 0 ? stops.find((index) => index > current) ?? stops[0] : stops.findLast((index) => index < current) ?? stops.at(-1);
  articles[current].focus({ preventScroll: true });
  articles[current].scrollIntoView();
  element("position").textContent = `${stops.indexOf(current) + 1} of ${stops.length}${stops === flagged ? " flagged" : ""}`;
}

function filter(name) {
  element("filter").value = name;
  articles.forEach((article, index) => (article.hidden = !FILTERS[name](review.rows[index])));
  element("none").hidden = articles.some((article) => !article.hidden);
  element("position").textContent = "";
}

element("filter").onchange = (event) => filter(event.target.value);
element("next").onclick = () => go(1, true);
element("previous").onclick = () => go(-1, true);
document.onkeydown = (event) => act(event, {
  n: () => go(1, true),
  p: () => go(-1, true),
  j: () => go(1, false),
  k: () => go(-1, false),
  f: () => filter(element("filter").value === "all" ? "flagged" : "all"),
});
element("summary").textContent =
  `${review.flagged} of ${review.total} rows flagged: ${review.omitting} omitted, ${review.unsupported} unsupported.` +
  (review.rows.length < review.total ? ` ${review.rows.length} rows are on this page.` : "") +
  (review.left_off ? ` ${review.left_off} flagged rows did not fit.` : "");
