// What is shown, and moving about in it. The address holds the state, so the browser's Back restores it.

const element = (id) => document.getElementById(id);
const review = JSON.parse(element("data").textContent);
const main = document.querySelector("main");
const AT_ONCE = 24; // rows that are added to the page
const EMPTY = { records: [], blanks: [], words: [], sources: [], owners: [], flagged: [], unsupported: [], omitted: [], maps: {} };
review.rows = review.rows.map((row) => ({ ...EMPTY, ...row }));

const isFlagged = (row) => Boolean(row.omitted.length || row.unsupported.length || row.held_back);
const VIEWS = { all: () => true, filled: (row) => row.words.length && !isFlagged(row), flagged: isFlagged, changed: (row) => isChanged(row) };

let state = {};
let items = []; // the lines' numbers or the rows of this view
let isSaved = true;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const download = (name, href) => Object.assign(document.createElement("a"), { download: name, href }).click();
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function act(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  if (event.target.matches?.("input, textarea, select")) return;
  event.preventDefault();
  actions[event.key]();
}

function visit(wanted, replaces = false) {
  history[replaces ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(wanted)}`);
  show();
}

function showUpTo(count) {
  for (const item of items.slice(main.children.length, count)) (state.view === "wording" ? showLine : showRow)(main, item);
  element("more").hidden = main.children.length === items.length;
}

function matchingRows() {
  const terms = folded(state.find).split(/\s+/).filter(Boolean);
  const textOf = (row) => (row.text ??= folded([titleOf(row), ...row.records.map(([, value]) => value)].join(" ")));
  const usesLine = (row) => state.line < 0 || linesOf(row).includes(state.line);
  const rows = review.rows.filter((row) => VIEWS[state.view](row) && usesLine(row) && terms.every((term) => textOf(row).includes(term)));
  const isNamed = (row) => terms.length > 0 && folded(titleOf(row)).includes(terms.join(" "));
  return [...rows.filter(isNamed), ...rows.filter((row) => !isNamed(row))];
}

function show() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const view = asked.get("view");
  state = {
    view: Object.hasOwn(VIEWS, view) ? view : lines.some((line) => line.count) ? "wording" : "all",
    find: asked.get("find") ?? "",
    line: Object.hasOwn(lines, asked.get("line")) ? Number(asked.get("line")) : -1,
  };
  element("view").value = state.view;
  if (element("search").value !== state.find) element("search").value = state.find;
  const isWording = state.view === "wording";
  items = isWording ? usedLines() : matchingRows();
  element("about").textContent = isWording
    ? `Every word of the new texts comes from a cell or from these ${plural(items.length, "line")}. Reword or strike out any.`
    : plural(items.length, "row") + (state.line < 0 ? "" : ` with “${lines[state.line].text}”`);
  element("advice").hidden = !review.suggestions.length || !(isWording || state.view === "flagged");
  main.replaceChildren();
  showUpTo(isWording ? items.length : AT_ONCE);
  if (isWording && state.line >= 0) focusOn(items.indexOf(state.line));
  else scrollTo(0, Math.min(scrollY, element("about").offsetTop - document.querySelector("header").offsetHeight));
}

function focusOn(index) {
  showUpTo(index + 1);
  main.children[index]?.focus({ preventScroll: true });
  main.children[index]?.scrollIntoView();
}

// From the item that has the focus if it is in sight, and otherwise from where the reader has scrolled to.
function go(by, onlyFlagged) {
  if (onlyFlagged && !items.some((item) => state.view !== "wording" && isFlagged(item))) {
    if (!review.flagged) return;
    visit({ view: "flagged" });
  }
  const top = document.querySelector("header").getBoundingClientRect().bottom;
  const articles = [...main.children];
  const isInSight = (article) => article.getBoundingClientRect().bottom > top && article.getBoundingClientRect().top < innerHeight;
  const focused = articles.findIndex((article) => article.contains(document.activeElement) && isInSight(article));
  const here = focused >= 0 ? focused : Math.max(articles.findIndex(isInSight), 0) - 0.5;
  const stops = [...items.keys()].filter((index) => !onlyFlagged || isFlagged(items[index]));
  focusOn(by > 0 ? stops.find((index) => index > here) ?? stops[0] : stops.findLast((index) => index < here) ?? stops.at(-1));
}

function showEdits() {
  isSaved = !edits.size;
  element("save").hidden = false;
  element("about").textContent = `Your edits change ${plural(review.rows.filter(isChanged).length, "text")} on this page.`;
}

function save() {
  download("phrasebook.toml", URL.createObjectURL(new Blob([editedFile()], { type: "application/toml" })));
  isSaved = true;
  element("about").textContent = "Put the saved phrasebook.toml in the model's folder, in place of the old one, and generate again.";
}

function start() {
  const filled = review.total - review.described - review.flagged;
  element("summary").textContent =
    `Of ${plural(review.total, "row")}, ${review.described} have a text and ${review.flagged} are flagged. The other ${filled.toLocaleString("en")} get one, unless empty.` +
    (review.rows.length < review.total ? ` ${review.rows.length} are on this page.` : "") +
    (review.left_off ? ` ${review.left_off} flagged rows did not fit.` : "");
  for (const { line, name, frees } of review.suggestions) {
    add(element("advice").lastChild, "li", { textContent: `Row ${line}${name && `: ${name}`}, which may free ${frees} more` });
  }
  if (!review.wording) for (const option of document.querySelectorAll("[value=wording], [value=changed]")) option.remove();
  element("view").onchange = ({ target }) => visit({ view: target.value });
  element("search").oninput = ({ target }) =>
    visit({ view: state.view === "wording" ? "all" : state.view, find: target.value }, Boolean(state.find));
  element("next").hidden = !review.flagged;
  element("next").onclick = () => go(1, true);
  element("more").onclick = () => showUpTo(main.children.length + AT_ONCE);
  element("save").onclick = save;
  new IntersectionObserver(([more]) => more.isIntersecting && more.target.click()).observe(element("more"));
  document.onkeydown = (event) => {
    if (event.key === "Escape") (event.target.closest?.("article") ?? main.firstChild)?.focus();
    act(event, {
      n: () => go(1, true),
      p: () => go(-1, true),
      j: () => go(1, false),
      k: () => go(-1, false),
      f: () => visit({ view: state.view === "flagged" ? "all" : "flagged" }),
      w: () => visit({ view: "wording" }),
      "/": () => element("search").focus(),
    });
  };
  onpopstate = show;
  onbeforeunload = (event) => isSaved || event.preventDefault();
  show();
}
