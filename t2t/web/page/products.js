// The products: finding them, and for each its cells, its text and where each word came from.

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/gu;
const STATUSES = { own: "your text", typed: "typed here", written: "written", held: "held back", empty: "empty" };
const MEANINGS = {
  "your text": "The export has this text, and it stays as it is.",
  "typed here": "You typed or confirmed this text, and the import file has it as it stands.",
  written: "It follows from your texts and from the product's cells.",
  "held back": "It gets no text until a question is answered. The commands call it flagged.",
  empty: "Its row has no cell to describe.",
  omitted: "The text should say this cell, and has no wording for it.",
  "not said": "The text does not state this cell.",
  "not quoted": "The text does not copy this cell.",
  "decides the wording": "The text does not state this cell, which only chooses between lines.",
};
const MOST_CELLS = 12; // Beyond them, those that no line names are folded away.

// Unicode does not take these letters apart into a plain one and an accent.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ħ: "h", ı: "i", ŧ: "t", ς: "σ" };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

// Without accents and marks, so that `creme` finds `Crème` and `ab12` finds `AB-12`.
const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{P}]/gu, "").replace(NOT_PLAIN, (letter) => PLAIN[letter]);

const lines = () => overview.wording?.lines ?? [];
const linesOf = (index) => overview.lineSets[overview.lineSetOf[index]];
const badge = (parent, name, kind) => add(parent, "span", { className: `badge ${kind}`, textContent: name, title: MEANINGS[name] ?? "" });
const isHousekeeping = (column) => Boolean(overview.housekeeping?.includes(column));
const isHeld = (index) => overview.statuses[index] === "h";

// A browser goes by the first letter, which may be that of a Latin name in an Arabic sentence.
function direction(product) {
  const own = product.words.filter((_, index) => product.sources[index] === null).join("");
  const letters = (/\p{L}/u.test(own) ? own : product.words.join("")).match(/\p{L}/gu) ?? [];
  return 2 * (letters.join("").match(RIGHT_TO_LEFT) ?? []).length > letters.length ? "rtl" : "ltr";
}

function roleOf(product, field) {
  const own = linesOf(product.index).map((each) => lines()[each]);
  if (!product.words.length) return "";
  if (product.omitted.includes(field)) return "omitted";
  if (!own.length) return product.sources.some((record) => product.records[record]?.[0] === field) ? "" : "not quoted";
  if (own.some((line) => line.says.includes(field))) return "";
  return own.some((line) => line.tests.includes(field)) ? "decides the wording" : "not said";
}

// Returns the table's rows, by field. A product that the user is asked to describe shows more of its cells.
function showCells(parent, { isAsked, ...product }) {
  const holder = add(parent, "div", { className: "cells" });
  const named = new Set([...lines().flatMap((line) => [...line.says, ...line.tests]), ...product.omitted, ...product.blamed]);
  const isFolded = ([field]) => product.records.length > MOST_CELLS && !named.has(field) && ((!isAsked && lines().length > 0) || isHousekeeping(field));
  const rows = [];
  const showRow = (table, [field, value]) => {
    const row = add(table, "tr", { field });
    const name = add(row, "th", { scope: "row" });
    for (const part of field.split(/(?<=[._])/)) name.append(part, document.createElement("wbr"));
    const role = value === undefined && !product.omitted.includes(field) ? "" : roleOf(product, field);
    add(row, "td", { textContent: value ?? "blank", dir: "auto" });
    row.classList.toggle("blank", value === undefined);
    row.classList.toggle("omitted", role === "omitted");
    row.classList.toggle("blamed", product.blamed.includes(field));
    if (role) badge(name, role, role === "omitted" ? role : "quiet");
    return row;
  };
  const [table, details] = [add(holder, "table"), add(holder, "details", { hidden: !product.records.some(isFolded) })];
  add(details, "summary", `${plural(product.records.filter(isFolded).length, "other cell")}, which no line names`);
  const others = add(details, "table");
  for (const record of product.records) rows.push(showRow(isFolded(record) ? others : table, record));
  for (const field of overview.columns) {
    const isShown = !overview.wording || named.has(field) || overview.columns.length <= MOST_CELLS;
    if (isShown && !product.records.some(([own]) => own === field)) rows.push(showRow(table, [field]));
  }
  if (table.rows.length > MOST_CELLS) table.prepend(...table.querySelectorAll(".blamed"));
  return rows;
}

// The table's rows behind a word, and how they are.
function originOf(product, index, rows) {
  const [record, line] = [product.sources[index], lines()[product.owners[index]]];
  const having = (fields) => rows.filter((row) => fields.includes(row.field));
  if (record !== null) return [[rows[record]], "source", "comes from"];
  if (line && Object.keys(line.states).length) return [having(Object.keys(line.states)), "source", "states"];
  if (line) return [having(line.tests), "decides", "is chosen by"];
  const attended = overview.wording ? -1 : mostAttendedRecord(product, index);
  return [attended < 0 ? [] : [rows[attended]], "attended", "attends most to"];
}

function addWords(parent, product, lit) {
  parent.dir = direction(product);
  return product.words.map((spelling, index) => {
    const [, before, textContent] = spelling.match(/^( *)(.*)$/s);
    parent.append(before);
    const word = add(parent, "span", { textContent, className: "word" });
    word.classList.toggle("copied", product.sources[index] !== null);
    word.classList.toggle("unsupported", product.wrong.includes(index));
    word.classList.toggle("lit", product.owners[index] === lit);
    return word;
  });
}

// Returns what the keys do with the words.
function showText(parent, product, rows) {
  const text = add(parent, "p", { className: "text" });
  const words = addWords(text, product, Number(route.line ?? NaN));
  const origin = add(parent, "p", { className: "note origin", ariaLive: "polite" });
  let chosen = -1;
  const light = (index) => {
    words.forEach((word, each) => word.classList.toggle("pointed", each === index));
    for (const row of rows) row.classList.remove("source", "decides", "attended");
    const [own, className] = index < 0 ? [[]] : originOf(product, index, rows);
    for (const row of own) row.classList.add(className);
  };
  const lineOf = (index) => (lines()[product.owners[index]] ? { view: "wording", at: product.owners[index] } : null);
  const choose = (index) => {
    light((chosen = index));
    const [own, , verb] = originOf(product, index, rows);
    const cells = own.map((row) => `${row.field}: ${row.lastChild.textContent}`).join(", ");
    origin.textContent = cells && `“${words[index].textContent}” ${verb} ${cells}. `;
    if (lineOf(index)) link(origin, "Go to its line", lineOf(index));
  };
  words.forEach((word, index) => {
    word.onmouseenter = () => light(index);
    word.onmouseleave = () => light(chosen);
    word.onclick = () => choose(index);
  });
  const move = (by) => choose(Math.min(Math.max(chosen + (text.dir === "rtl" ? -by : by), 0), words.length - 1));
  return { ArrowLeft: () => move(-1), ArrowRight: () => move(1), Enter: () => lineOf(chosen) && visit(lineOf(chosen)) };
}

// Returns the space beside its cells, and its keys, which the caller may add to.
function showProduct(article, product) {
  const heading = add(article, "h3", { textContent: product.title, dir: "auto" });
  badge(heading, STATUSES[product.status], product.status);
  const side = add(article, "div", { className: "side" });
  const rows = showCells(article, product);
  const actions = product.words.length ? showText(side, product, rows) : {};
  if (product.shown) note(side, product.shown, "text");
  if (product.replaces) note(side, `In place of: ${product.replaces}`);
  if (product.unsupported.length) note(side, `Not in this row: ${product.unsupported.join("; ")}`, "warning");
  if (product.omitted.length && !product.causes.length) note(side, `Omitted: ${product.omitted.join("; ")}`, "warning");
  if (Object.keys(product.maps).length) {
    const details = add(article, "details", { className: "maps" });
    add(details, "summary", "Attention heat maps");
    const maps = add(details, "div");
    details.ontoggle = () => maps.firstChild || showMaps(maps, product);
    actions.m = () => ((details.open = !details.open), details.ontoggle());
  }
  article.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target === article) act(event, actions);
  };
  return { side, actions };
}

// The box is made when it is asked for. Returns the buttons' holder.
function offerDescribing(side, actions, product, label, options) {
  const buttons = add(side, "div", { className: "buttons" });
  let editor;
  const open = () => (editor ??= showDescribing(side, product, options));
  actions.e = () => open().box.focus();
  button(buttons, label, actions.e, "edit");
  if (drafts.has(`text ${product.line}`)) open();
  return { buttons, open };
}

// `instead` is the text that it would get if it had none.
function showListedProduct(parent, product, instead) {
  const article = add(parent, "article", { tabIndex: 0, id: `row-${product.line}` });
  const { side, actions } = showProduct(article, route.columns ? { ...product, blamed: [route.columns] } : product);
  for (const [cause, cure] of product.causes) {
    const { title } = overview.questions.find((question) => question.cause === cause);
    if (isLive) link(note(side, "It waits for an answer: "), title ?? sentence(cause), { view: "questions", question: cause });
    else note(side, `Held back: ${cause}. ${cure}`);
  }
  if (instead?.length) showMarked(side, "The others would give", instead, "ins");
  if (!isLive || !product.records.length) return;
  const { buttons, open } = offerDescribing(side, actions, product, product.text ? "Change this text" : "Describe it");
  if (product.status === "typed") button(buttons, "Take it back", () => open().offer(describing(product, "")), "remove");
}

// Those that the route asks for, and what they have in common.
async function chosenProducts() {
  const all = [...Array(overview.statuses.length).keys()];
  const found = async (kind, key) => (await source.leftOut())[kind]?.find((each) => each[key] === route[kind])?.products ?? [];
  if (route.line) return [all.filter((at) => linesOf(at).includes(Number(route.line))), `with “${lines()[route.line]?.text}”`];
  if (route.question) return [overview.questions.find(({ cause }) => cause === route.question)?.products ?? [], `held back: ${route.question}`];
  if (route.columns) return [await found("columns", "name"), `with a cell in ${route.columns}`];
  if (route.wording) return [await found("wording", "text"), `with “${route.wording}”`];
  if (route.disagreeing) return [(await source.leftOut()).disagreeing, "whose text disagrees with the rest"];
  return [all, ""];
}

// Those with a cell or a row number that is just what was typed come first.
async function matching(products, sought) {
  const index = await source.index();
  const terms = folded(sought).split(/\s+/).filter(Boolean);
  const textOf = (at) => (index[at].folded ??= `\n${folded(index[at].slice(1).join("\n"))}\nrow ${index[at][0]}\n`);
  const found = products.filter((at) => terms.every((term) => textOf(at).includes(term)));
  const isExact = (at) => textOf(at).includes(`\n${terms.join(" ")}\n`);
  return [...found.filter(isExact), ...found.filter((at) => !isExact(at))];
}

function goToHeld(by) {
  if (route.view === "products" && list.items.some(isHeld)) return go(by, isHeld);
  if (overview.statuses.includes("h")) visit({ view: "products", status: "held", at: 0 });
}

views.products = {
  title: () => "Products",
  isOffered: () => true,
  async layOut(parent) {
    const { status, find, at, ...others } = route;
    let [items, common] = await chosenProducts();
    if (status) items = items.filter((index) => overview.statuses[index] === status[0]);
    if (find) items = await matching(items, find);
    const bar = add(parent, "div", { className: "buttons" });
    const filter = add(bar, "select", { ariaLabel: "Which products", id: "filter" });
    for (const [value, name] of [["", "all"], ...Object.entries(STATUSES)]) {
      if (!value || value === status || overview.counts[value]) add(filter, "option", { value, textContent: sentence(name), selected: value === status });
    }
    filter.onchange = () => visit({ ...others, find: find ?? "", status: filter.value }).then(() => element("filter").focus());
    add(bar, "span", { id: "about", textContent: `${plural(items.length, "product")} ${common}`.trim() });
    if (common) link(bar, "Show all", { view: "products" });
    const instead = route.disagreeing ? (await source.leftOut()).instead : {};
    return showList(parent, items, async (shown) => {
      for (const product of await source.products(shown)) showListedProduct(parent, product, instead[product.index]);
    });
  },
};
