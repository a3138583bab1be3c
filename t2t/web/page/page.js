// The views, and moving about in them. The address holds the place, so the browser's Back restores it.

const element = (id) => document.getElementById(id);
const main = document.querySelector("main");
const AT_ONCE = 24; // items of a list on the page

const views = {}; // by name: its title, whether it is offered, and what lays it out
let route = {};
let list = { items: [], first: 0 }; // of the view, with the index of the first that is on the page
let showing = 0; // counts the layouts, so that a late one is dropped

// All text goes in as text, never as HTML.
function add(parent, tag, properties = {}) {
  if (typeof properties === "string") properties = { textContent: properties };
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const note = (parent, textContent, className = "note") => add(parent, "p", { textContent, className, dir: "auto" });
const button = (parent, textContent, onclick, className = "") => add(parent, "button", { textContent, onclick, className });
const link = (parent, textContent, wanted) => add(parent, "a", { textContent, href: `#${new URLSearchParams(wanted)}` });
const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const download = (name, href) => Object.assign(document.createElement("a"), { download: name, href }).click();
const articles = () => [...main.querySelectorAll("article")];
const isTyping = (event) => event.target.matches?.("input, textarea, select");

function act(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event) || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

function remember(changes = {}) {
  const wanted = new URLSearchParams({ ...route, ...changes });
  route = Object.fromEntries(wanted);
  history.replaceState({ scroll: scrollY }, "", `#${wanted}`);
}

function visit(wanted, replaces = false) {
  remember();
  history[replaces ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(wanted)}`);
  return show();
}

function showViews() {
  const nav = document.querySelector("nav");
  const hadFocus = nav.contains(document.activeElement);
  nav.replaceChildren();
  for (const [view, { title, isOffered }] of Object.entries(views)) {
    if (isOffered()) link(nav, title(), { view }).ariaCurrent = view === route.view ? "page" : null;
  }
  if (hadFocus) nav.querySelector("[aria-current]").focus();
}

// A view is laid out off the page, which stays as it is until that is done.
async function show({ scroll } = {}) {
  const own = ++showing;
  route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!(Object.hasOwn(views, route.view) && views[route.view].isOffered())) route = { view: firstView() };
  if (element("search").value !== (route.find ?? "")) element("search").value = route.find ?? "";
  showViews();
  element("next").hidden = !(route.view === "products" && overview.statuses.includes("h"));
  main.ariaBusy = true;
  const content = document.createDocumentFragment();
  const shown = await views[route.view].layOut(content).catch((error) => void (own === showing && complain(error)));
  if (own !== showing) return;
  list = shown ?? { items: [], first: 0 };
  main.replaceChildren(content);
  showShares();
  main.ariaBusy = false;
  if (route.at && document.activeElement !== element("search")) focusOn(Number(route.at));
  if (scroll !== undefined) scrollTo(0, scroll);
  else if (!route.at) scrollTo(0, Math.min(scrollY, element("summary").offsetTop + element("summary").offsetHeight));
}

// The stretch of `items` that has the route's place. `showAll` gives each an article.
async function showList(parent, items, showAll, atOnce = AT_ONCE) {
  const at = Math.max(Math.min(Number(route.at) || 0, items.length - 1), 0);
  const first = at - (at % atOnce);
  const turn = (to) => () => visit({ ...route, at: to });
  if (first) button(parent, `Earlier (${number(first)})`, turn(first - atOnce), "turn");
  await showAll(items.slice(first, first + atOnce));
  if (first + atOnce < items.length) button(parent, `Later (${number(items.length - first - atOnce)})`, turn(first + atOnce), "turn");
  return { items, first };
}

function focusOn(index) {
  const article = articles()[Math.min(index, list.items.length - 1) - list.first];
  article?.focus({ preventScroll: true });
  article?.scrollIntoView();
}

// The route's item if it is in sight, and otherwise just before where the reader has scrolled to.
function here() {
  const top = document.querySelector("header").getBoundingClientRect().bottom;
  const isInSight = (article) => article?.getBoundingClientRect().bottom > top && article.getBoundingClientRect().top < innerHeight;
  if (route.at && isInSight(articles()[route.at - list.first])) return Number(route.at);
  return list.first + Math.max(articles().findIndex(isInSight), 0) - 0.5;
}

function go(by, isStop = null) {
  const from = here();
  const stops = [...list.items.keys()].filter((index) => !isStop || isStop(list.items[index]));
  let to = by > 0 ? stops.find((index) => index > from) : stops.findLast((index) => index < from);
  if (isStop) to ??= stops.at(by > 0 ? 0 : -1);
  if (to === undefined) return;
  remember({ at: to });
  return articles()[to - list.first] ? focusOn(to) : show();
}

main.addEventListener("focusin", ({ target }) => {
  const index = articles().indexOf(target.closest("article"));
  if (index >= 0 && Number(route.at ?? -1) !== list.first + index) remember({ at: list.first + index });
});
