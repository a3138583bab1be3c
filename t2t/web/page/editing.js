// Making a change: the engine works out its effect, the page shows that, and only then can it be kept.

const drafts = new Map(); // what has been typed and not kept, by box. It outlasts a change of view.
const EFFECTS = {
  lost: ["product loses its text", "products lose their text"],
  changed: ["text changes", "texts change"],
  gained: ["product gains a text", "products gain a text"],
};

function showMarked(parent, label, stretches, tag) {
  const text = add(parent, "p", { className: "example" });
  if (label) add(text, "b", label);
  const words = add(text, "span", { dir: "auto" });
  for (const [stretch, differs] of stretches) add(words, differs ? tag : "span", stretch);
  return text;
}

function showEffect(parent, effect, others) {
  const kinds = Object.keys(EFFECTS).filter((kind) => effect[kind].count);
  if (!kinds.length) note(parent, `No ${others ? "other " : ""}text changes.`, "total");
  for (const warning of effect.unusedLines) note(parent, warning, "warning");
  for (const kind of kinds) {
    const { count, examples } = effect[kind];
    const section = add(parent, "section", { className: kind });
    note(section, `${number(count)} ${others ? "other " : ""}${EFFECTS[kind][Number(count > 1)]}.`, "total");
    for (const { title, before, after, why } of examples) {
      const example = add(section, "div");
      note(example, title);
      if (before.length) showMarked(example, "Before", before, after.length ? "del" : "span");
      if (after.length) showMarked(example, before.length ? "After" : "", after, before.length ? "ins" : "span").classList.add("after");
      if (why) note(example, `Held back: ${why}.`, "warning");
    }
  }
}

async function keep(proposal, label, next = null) {
  await request("keep", [], { proposal });
  say(`Saved: ${label}.`);
  await refresh(next);
}

// As if the user had typed it, but without proposing it.
function setText(box, text) {
  box.value = text;
  box.dispatchEvent(new Event("change"));
}

// For a change whose whole effect is on the page already.
async function keepAtOnce(change) {
  await request("propose", [], change).then(({ proposal }) => keep(proposal, change.label)).catch(complain);
}

class Editor {
  // `after` runs once a change is kept and shown. `next` gives the place to go on from. An answer should free products.
  constructor(parent, { after = () => {}, next = () => null, isAnswer = false } = {}) {
    Object.assign(this, { after, next, isAnswer, boxes: new Map(), asked: 0 });
    this.mistake = add(parent, "p", { className: "warning mistake", role: "alert" });
    this.actions = add(parent, "div", { className: "actions", hidden: true });
    this.keepButton = button(this.actions, "Keep", () => this.keep(), "main keep");
    button(this.actions, "Discard", () => this.discard(), "discard");
    this.hint = add(this.actions, "span", { className: "note" });
    this.effect = add(parent, "div", { className: "effect", ariaLive: "polite" });
  }

  // `changeOf` gives the change that the boxes ask for, or null. `pause` is how long typing must rest before it is tried.
  watch(box, name, changeOf, pause) {
    const original = box.value;
    this.boxes.set(box, [name, original]);
    setText(box, drafts.get(name) ?? original);
    this.actions.hidden &&= !drafts.has(name);
    this.keepButton.disabled = true;
    box.oninput = () => {
      box.value === original ? drafts.delete(name) : drafts.set(name, box.value);
      this.propose(changeOf(), pause);
    };
    box.onfocus = () => drafts.has(name) && !this.asked && box.oninput();
    box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.proposal ? this.keep() : this.isWaiting || this.propose(changeOf());
    };
  }

  async propose(change, pause = 0) {
    const own = ++this.asked;
    Object.assign(this, { change, proposal: null, isWaiting: Boolean(change) });
    this.keepButton.disabled = true;
    this.actions.hidden = !change;
    this.effect.ariaBusy = Boolean(change);
    this.hint.textContent = "Working out its effect…";
    if (!change) return this.show(null);
    await new Promise((done) => setTimeout(done, pause));
    if (own !== this.asked) return;
    const effect = await request("propose", [], change).catch((error) => error);
    if (own !== this.asked) return;
    this.show(effect);
    if (effect.status === 409) complain(effect);
    return effect;
  }

  show(effect) {
    const isMistake = effect instanceof Error;
    this.isWaiting = this.effect.ariaBusy = false;
    this.mistake.textContent = isMistake ? effect.message : "";
    for (const box of this.boxes.keys()) box.ariaInvalid = isMistake;
    this.effect.replaceChildren();
    this.hint.textContent = effect?.isChange ? "Nothing is saved until you keep it." : "";
    showShares(effect?.isChange ? effect.counts : null);
    if (!effect || isMistake) return;
    showEffect(this.effect, effect, this.change.kind === "Describe");
    if (this.isAnswer && !effect.gained.count) note(this.effect, "This alone frees no other product. It often takes a few answers.");
    this.proposal = effect.isChange ? effect.proposal : null;
    this.keepButton.disabled = !this.proposal;
  }

  // For a button, which hands the focus on to Keep.
  async offer(change) {
    const effect = await this.propose(change);
    if (this.proposal) this.keepButton.focus({ preventScroll: true });
    return effect;
  }

  async keep() {
    const { proposal, change } = this;
    const typed = [...this.boxes.values()].flatMap(([name]) => (drafts.has(name) ? [[name, drafts.get(name)]] : []));
    this.proposal = null;
    this.isWaiting = this.keepButton.disabled = true;
    for (const [name] of typed) drafts.delete(name);
    try {
      await keep(proposal, change.label, this.next());
      this.after();
    } catch (error) {
      for (const [name, text] of typed) drafts.set(name, text);
      this.show(error);
      complain(error);
    }
  }

  discard() {
    for (const [box, [name, original]] of this.boxes) {
      setText(box, original);
      drafts.delete(name);
    }
    this.actions.closest("article")?.focus({ preventScroll: true });
    this.propose(null);
  }
}

// Learning takes longer than writing, so it waits for a longer pause.
const TYPING_A_LINE = 20, TYPING_A_DESCRIPTION = 200;

// A box for a product's own text, with its editor.
function showDescribing(parent, product, options = {}) {
  const label = add(parent, "label", `${product.text ? "Its text" : "Describe this product"}${overview.isHtml ? ", in HTML" : ""}`);
  const box = add(label, "textarea", { rows: 2, dir: "auto", value: product.text, className: "description" });
  const editor = new Editor(parent, options);
  const changeOf = () => (box.value.trim() && box.value !== product.text ? describing(product, box.value) : null);
  editor.watch(box, `text ${product.line}`, changeOf, TYPING_A_DESCRIPTION);
  editor.type = (text) => ((box.value = text), box.focus(), box.oninput());
  return Object.assign(editor, { box });
}

function describing(product, text) {
  return { kind: "Describe", product: product.index, text, label: `${text ? "the text" : "taking back the text"} of ${product.title}` };
}
