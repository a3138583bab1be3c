// What the page asks: the questions that hold products back, and whether the least certain texts are right.

const QUESTIONS_AT_ONCE = 8;
const unfolded = new Set(); // the causes of the questions that the user has opened since the last answer

// An answer leads on to the next question, which is the first.
const ANSWERING = {
  next: () => (unfolded.clear(), { view: "questions" }),
  after: () => main.querySelector("article :is(.word-for, .choice, .description, .confirm)")?.focus(),
};

const quoted = (texts) => texts.map((each) => `“${each}”`).join(", ");

// A box for a few words, from which `changeOf` makes a change.
function showWords(parent, editor, label, className, changeOf) {
  const box = add(add(parent, "label", label), "input", { className, dir: "auto" });
  editor.watch(box, label, () => (box.value.trim() ? changeOf(box.value.trim()) : null), TYPING_A_LINE);
}

function showChoices(parent, choices, editor) {
  const group = add(parent, "div", { className: "choices", role: "group", ariaLabel: "Wordings" });
  note(group, choices.length > 1 ? "Choose the right one, or the nearest to change it." : "If this is right, or nearly, choose it.");
  for (const { text, shown } of choices) {
    const choice = Object.assign(button(group, "", () => editor.type(text), "choice"), { dir: "auto" });
    for (const [stretch, differs] of shown) add(choice, differs ? "b" : "span", stretch);
  }
}

// The ways to answer besides typing a description.
function showOffers(before, after, { code, column, doubt, gap }, { choices, start }, editor) {
  const instead = (text, change) => button(after, text, () => (editor.discard(), editor.offer(change)), "instead");
  if (code) {
    const { examples, ...place } = code;
    const others = Object.entries(examples).slice(0, 3).map(([other, words]) => `${other} is “${words}”`).join(", ");
    const changeOf = (words) => ({ kind: "GiveWords", ...place, words, label: `the word for ${code.value}` });
    showWords(before, editor, `The word for ${code.value}, as ${others}`, "word-for", changeOf);
  } else if (choices.length) showChoices(before, choices, editor);
  if (start && !choices.length) button(after, `Start from the text of ${start.title}`, () => editor.type(start.text), "start");
  if (column) instead(`Never mention ${column}`, { kind: "NeverMention", column, label: `never mentioning ${column}` });
  if (doubt !== undefined) instead("Leave that wording out", { kind: "DropDoubt", doubt, label: "leaving that wording out" });
  if (!gap) return;
  note(before, `Your texts have ${quoted(gap.examples)} there. If a column decides it, more descriptions will show how. If none does, add one to the export.`);
  if (gap.line !== null) instead("Leave that wording out", { kind: "StrikeLine", line: gap.line, label: "leaving that wording out" });
  const changeOf = (text) => ({ kind: "AddLine", group: gap.group, text, label: `“${text}” for the gap` });
  showWords(after, editor, "Or fill the gap for every product, with fixed words or a {column}", "gap", changeOf);
}

// Returns the box for a description, if the page takes one.
async function showAnswering(body, question) {
  const asked = isLive ? await request("asking", [["question", overview.questions.indexOf(question)]]) : { example: question.products[0] };
  const [product] = await source.products([asked.example]);
  const { side } = showProduct(body, { ...product, blamed: question.columns, isAsked: isLive });
  const isAnsweredHere = isLive && (question.isTaught || question.title || !lines().length);
  if (!isAnsweredHere) note(side, question.cure);
  if (!isLive) return null;
  const before = add(side, "div");
  const editor = showDescribing(side, product, { ...ANSWERING, isAnswer: true });
  const after = side.insertBefore(Object.assign(document.createElement("div"), { className: "buttons" }), editor.mistake);
  showOffers(before, after, question, asked, editor);
  if (!lines().length) link(after, "Or write a line with slots", { view: "wording" });
  return editor.box;
}

// Only an open question asks the engine for its answers.
async function showQuestion(parent, question, isOpen) {
  const { cause, products, frees } = question;
  const article = add(parent, "article", { tabIndex: 0, className: "question" });
  const isFirst = isLive && !lines().length && !overview.counts.own && !overview.counts.typed;
  const title = isFirst ? "Describe a first product, and the others will follow" : (question.title ?? sentence(cause));
  const heading = add(add(article, "h2"), "button", { textContent: title, dir: "auto", className: "fold", tabIndex: -1, ariaExpanded: false });
  const size = note(article, "", "note size");
  link(size, plural(products.length, "product"), { view: "products", question: cause });
  if (frees < products.length) size.append(frees ? `, ${number(products.length - frees)} with other questions too` : ", all with other questions too");
  const body = add(article, "div", { className: "body", hidden: true });
  let box;
  const unfold = async (isWanted) => {
    if (isWanted) await (box ??= showAnswering(body, question));
    body.hidden = !(heading.ariaExpanded = isWanted);
    unfolded[isWanted ? "add" : "delete"](cause);
  };
  heading.onclick = () => unfold(body.hidden).catch(complain);
  const edit = () => unfold(true).then(async () => (await box)?.focus(), complain);
  article.onkeydown = (event) => act(event, { e: edit, ...(event.target === article && { Enter: heading.onclick }) });
  if (isOpen || unfolded.has(cause)) await unfold(true);
}

function showConfirmation(parent, product, isFirst) {
  if (isFirst) add(parent, "h2", "Are these right?"), note(parent, "Their products are the least like any that you described. A text that you confirm becomes your own.");
  const article = add(parent, "article", { tabIndex: 0, className: "confirmation", id: `row-${product.line}` });
  const { side, actions } = showProduct(article, product);
  const { buttons, open } = offerDescribing(side, actions, product, "Correct it", ANSWERING);
  const confirm = async () => {
    const editor = open();
    const effect = await editor.offer(describing(product, product.text));
    if (editor.proposal && Object.keys(EFFECTS).every((kind) => !effect[kind].count)) editor.keep();
  };
  buttons.prepend(button(buttons, "It is right", confirm, "confirm"));
}

views.questions = {
  title: () => `Questions${overview.questions.length ? ` (${number(overview.questions.length)})` : ""}`,
  isOffered: () => Boolean(overview.wording),
  async layOut(parent) {
    // The texts to confirm follow the largest questions, since there may be very many small ones.
    const confirming = (overview.confirm ?? []).map((product, at) => ({ product, isFirst: !at }));
    const items = overview.questions.toSpliced(QUESTIONS_AT_ONCE, 0, ...confirming);
    if (route.question) {
      unfolded.add(route.question);
      route = { view: "questions", at: String(Math.max(items.findIndex(({ cause }) => cause === route.question), 0)) };
    }
    const next = confirming.length ? " Check a few texts, and download the import file." : "";
    if (!overview.questions.length) note(parent, `No product is held back.${next}`, "about done");
    else if (lines().length) note(parent, "A product is held back, and gets no text, until your texts show what to say of it.", "note about");
    return showList(parent, items, async (shown) => {
      const products = await source.products(shown.flatMap(({ product }) => product ?? []));
      for (const item of shown) {
        item.cause ? await showQuestion(parent, item, item === shown[0]) : showConfirmation(parent, products.shift(), item.isFirst);
      }
    }, QUESTIONS_AT_ONCE + confirming.length);
  },
};
