// What the texts leave out, and the user's own texts that are stale.

function showCounts(parent, title, about, entries) {
  add(parent, "h2", title);
  note(parent, entries.length ? about : "None.");
  const table = add(parent, "table", { className: "counts", hidden: !entries.length });
  for (const [name, products, wanted, line] of entries) {
    const row = add(table, "tr");
    add(row, "th", { textContent: name, dir: "auto", scope: "row" });
    link(add(row, "td"), plural(products.length, "product"), { view: "products", ...wanted });
    if (isLive && line) button(add(row, "td"), "Add a line", () => beginLine(line));
  }
}

views.left = {
  title: () => "Left out",
  isOffered: () => Boolean(overview.wording),
  async layOut(parent) {
    const { wording, columns, disagreeing } = await source.leftOut();
    if (wording) {
      showCounts(parent, "Wording that was not learned", "No column explains it, so no other product gets it. Add a column that holds it, or a line that says when it is true.",
        wording.map(({ text, products }) => [text, products, { wording: text }, text]));
    }
    showCounts(parent, "Filled columns that no text says", "To have one said, describe a product with it, or add a line for it.",
      columns.toSorted((a, b) => isHousekeeping(a.name) - isHousekeeping(b.name)).map(({ name, products, isTested }) => [name + (isTested ? " (it only decides the wording)" : ""), products, { columns: name }, slotFor(name)]));
    if (disagreeing) {
      showCounts(parent, "Your texts that disagree with the rest", "They may be mistyped or stale. They stay as they are, unless you change them.",
        disagreeing.length ? [["Their rows would get other words", disagreeing, { disagreeing: 1 }]] : []);
    }
    if (overview.astray?.length) {
      add(parent, "h2", "Typed texts that are not in the import file");
      note(parent, "This export lacks their product, gives it a text, or has changed a cell of it. They stay in descriptions.json.");
      for (const text of overview.astray) note(parent, text, "example");
    }
  },
};

function mending(entries, accept) {
  const which = entries.length > 1 ? plural(entries.length, "fix").replace(/xs$/, "xes") : `the fix of ${entries[0].title}`;
  return { kind: "Mend", lines: entries.map(({ line }) => line), accept, label: `${accept ? "accepting" : "refusing"} ${which}` };
}

function showStale(parent, entry, product) {
  const article = add(parent, "article", { tabIndex: 0, className: "stale", id: `row-${entry.line}` });
  const heading = add(article, "h3", { textContent: entry.title, dir: "auto" });
  if (entry.answer) badge(heading, entry.answer, "quiet");
  const side = add(article, "div", { className: "side" });
  for (const row of showCells(article, product)) row.classList.toggle("source", entry.fields.includes(row.field));
  note(side, `Its text and its row disagree on ${entry.fields.join(", ")}.`, "warning");
  showMarked(side, "Before", entry.before, "del");
  if (entry.after) showMarked(side, "After", entry.after, "ins");
  else note(side, `It needs you, since ${entry.unsure || "no fix is sure"}.`);
  const actions = {};
  const { buttons } = offerDescribing(side, actions, product, "Write it yourself");
  if (entry.answer !== "refused") buttons.prepend(button(buttons, entry.after ? "Refuse" : "It is right", () => keepAtOnce(mending([entry], false)), "refuse"));
  if (entry.after && entry.answer !== "accepted") buttons.prepend(button(buttons, "Accept", () => keepAtOnce(mending([entry], true)), "accept"));
  article.onkeydown = (event) => act(event, actions);
}

function showEarlierExport(parent, since) {
  const label = add(parent, "label", since ? `Compared with ${since}. Choose another:` : "An earlier export, from when its texts were right, tells what has changed:");
  add(label, "input", { type: "file", id: "since", accept: ".csv,.tsv,.xlsx,.xlsm" }).onchange = ({ target }) => {
    const form = new FormData();
    form.append("file", target.files[0]);
    request("since", [], form).then(() => (say(""), show()), complain);
  };
}

views.stale = {
  title: () => "Stale",
  isOffered: () => isLive,
  async layOut(parent) {
    const { texts, unchecked, since } = await request("stale");
    const unread = since ? "have no row in the earlier export" : "could not be read in full";
    note(parent, `${plural(texts.length, "text")} of yours ${texts.length === 1 ? "is" : "are"} stale.${unchecked ? ` ${number(unchecked)} ${unread}.` : ""}`, "about");
    note(parent, "A text is stale when it states another value than its row now has.");
    showEarlierExport(parent, since);
    const open = texts.filter(({ after, answer }) => after && !answer);
    if (open.length > 1) button(parent, `Accept all ${number(open.length)} fixes`, () => keepAtOnce(mending(open, true)), "accept-all");
    return showList(parent, texts, async (shown) => {
      const products = await source.products(shown.map(({ product }) => product));
      shown.forEach((entry, at) => showStale(parent, entry, products[at]));
    });
  },
};
