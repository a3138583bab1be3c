// What the page asks: the questions that hold products back, and whether the least certain texts are right.

const QUESTIONS_AT_ONCE = 6;

// An answer leads on to the next question, which is the first.
const ANSWERING = {
  next: () => ({ view: "questions" }),
  after: () => main.querySelector("article .word-for, article .description, article .confirm")?.focus(),
};

function showCode(parent, { examples, ...code }) {
  const others = Object.entries(examples).slice(0, 3).map(([other, words]) => `${other} is “${words}”`).join(", ");
  const box = add(add(parent, "label", `What is the word for ${code.value}? (${others})`), "input", { className: "word-for", dir: "auto" });
  const changeOf = () => (box.value.trim() ? { kind: "GiveWords", ...code, words: box.value.trim(), label: `the word for ${code.value}` } : null);
  new Editor(parent, ANSWERING).watch(box, `word for ${code.column} ${code.value}`, changeOf, TYPING_A_LINE);
}

function showChoices(parent, choices, editor) {
  const group = add(parent, "div", { className: "choices", role: "group", ariaLabel: "Wordings" });
  note(group, choices.length > 1 ? "Which of these is right? Or change the nearest." : "Is this right? If not, choose it and change it.");
  for (const text of choices) button(group, text, () => (editor.type(text), editor.box.focus()), "choice").dir = "auto";
}

function showQuestion(parent, question, product, choices) {
  const { cause, cure, products, frees, code, column, doubt } = question;
  const article = add(parent, "article", { tabIndex: 0, className: "question" });
  const isFirst = !lines().length && !overview.counts.own && !overview.counts.typed;
  add(article, "h2", { textContent: isFirst ? "Describe a first product, and the others will follow" : sentence(cause), dir: "auto" });
  const size = note(article, "", "note wide");
  link(size, `It holds back ${plural(products.length, "product")}`, { view: "products", question: cause });
  size.append(frees < products.length ? `, of which ${number(frees)} wait for nothing else. ` : ". ");
  if (isFirst && isLive) size.append("You can also "), link(size, "write a line with slots", { view: "wording" }), size.append(".");
  const { side, actions } = showProduct(article, product);
  if (!isLive || !(question.isTaught || isFirst)) note(side, cure);
  if (!isLive) return;
  const offers = add(side, "div");
  const editor = showDescribing(side, product, ANSWERING);
  actions.e = () => editor.box.focus();
  if (code) showCode(offers, code);
  else if (choices.length) showChoices(offers, choices, editor);
  const instead = (text, change) => button(offers, text, () => (editor.discard(), editor.offer(change)), "instead");
  if (column !== null) instead(`Never mention ${column}`, { kind: "NeverMention", column, label: `never mentioning ${column}` });
  if (doubt !== null) instead("Write them without that wording", { kind: "DropDoubt", doubt, label: "leaving that wording out" });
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
    const confirming = (overview.confirm ?? []).map((example, at) => ({ example, isFirst: !at }));
    const items = overview.questions.toSpliced(QUESTIONS_AT_ONCE, 0, ...confirming);
    if (!overview.questions.length) note(parent, "No product is held back.", "about");
    return showList(parent, items, async (shown) => {
      const products = await source.products(shown.map(({ example }) => example));
      const asked = shown.flatMap(({ cause, example }) => (cause ? [["at", example]] : []));
      const choices = isLive && asked.length ? await request("choices", asked) : [];
      shown.forEach((item, at) => (item.cause ? showQuestion(parent, item, products[at], choices.shift()) : showConfirmation(parent, products[at], item.isFirst)));
    }, QUESTIONS_AT_ONCE + confirming.length);
  },
};
