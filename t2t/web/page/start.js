// The top of the page, the keys, and the start.

const firstView = () => (isLive ? "questions" : lines().length ? "wording" : "products");

function showSummary() {
  const counts = Object.keys(STATUSES).flatMap((status) => (overview.counts[status] ? [[status, overview.counts[status]]] : []));
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const phrases = { own: "with your own text", typed: "typed here", written: "written", held: "held back", empty: "empty" };
  const summary = element("summary");
  summary.textContent = `${plural(total, "product")}:`;
  for (const [status, count] of counts) {
    Object.assign(link(summary, `${number(count)} ${phrases[status]}`, { view: "products", status }), { className: status, title: MEANINGS[STATUSES[status]] });
  }
  if (overview.statuses.length < total) note(summary, `This file shows ${number(overview.statuses.length)} of them, and its other counts are of those.`);
  if (overview.leftOff) note(summary, `${number(overview.leftOff)} held-back products did not fit.`);
  if (overview.hiddenColumns?.length) note(summary, `It leaves off the columns that no text draws on: ${overview.hiddenColumns.join(", ")}.`);
  if (!isLive) return;
  document.title = document.querySelector("h1").textContent = `Texts for ${overview.file}`;
  Object.assign(element("undo"), { disabled: !overview.undo, title: overview.undo && `Undo ${overview.undo}` });
}

// As they are, or as a change that waits to be kept would make them.
function showShares(proposed = null) {
  const bar = element("shares");
  bar.classList.toggle("proposed", Boolean(proposed));
  Object.keys(STATUSES).forEach((status, at) => {
    const share = bar.children[at] ?? add(bar, "div", { className: status });
    share.style.flexGrow = (proposed ?? overview.counts)[status] ?? 0;
  });
}

async function undo() {
  const label = overview.undo;
  if (!label || waiting) return;
  await request("undo", [], {}).then(() => (say(`Undone: ${label}.`), refresh())).catch(complain);
}

async function downloadImportFile() {
  const name = overview.file.replace(/(?=\.\w+$)/, "-import");
  const file = await request("import").catch((error) => void complain(error));
  if (!file) return;
  download(name, URL.createObjectURL(file));
  const held = overview.counts.held ? ` ${plural(overview.counts.held, "held-back product")} got no text.` : "";
  say(`Downloaded ${name}.${held}${drafts.size ? " What you typed and did not keep is not in it." : ""}`);
}

function search(find) {
  const { at, find: earlier, ...others } = route.view === "products" ? route : { view: "products" };
  return visit(find ? { ...others, find } : others, Boolean(earlier && find));
}

async function leave({ target }) {
  if (route.find && (target === element("search") || !target.matches("input, textarea, select"))) await search("");
  (main.contains(target) ? target.closest("article") : articles()[0])?.focus({ preventScroll: true });
}

function start() {
  document.body.classList.toggle("read-only", !isLive);
  history.scrollRestoration = "manual";
  element("search").oninput = ({ target }) => search(target.value);
  element("next").onclick = () => goToHeld(1);
  element("explain").onclick = () => element("help").showModal();
  element("undo").onclick = undo;
  element("import").onclick = downloadImportFile;
  document.onclick = (event) => {
    const target = event.target.closest("a[href^='#']");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(new URLSearchParams(target.hash.slice(1)));
  };
  document.onkeydown = (event) => {
    if (element("help").open) return;
    if (event.key === "Escape" && !event.isComposing) event.preventDefault(), leave(event);
    const tabs = [...document.querySelectorAll("nav a")].map((tab, index) => [index + 1, () => (tab.focus(), tab.click())]);
    act(event, {
      ...Object.fromEntries(tabs),
      j: () => go(1),
      k: () => go(-1),
      n: () => goToHeld(1),
      p: () => goToHeld(-1),
      u: () => isLive && undo(),
      "?": element("explain").onclick,
      "/": () => element("search").focus(),
    });
  };
  onpopstate = ({ state }) => show(state ?? {});
  onbeforeunload = (event) => void (drafts.size && event.preventDefault());
  if (!isLive) return showSummary(), show();
  onfocus = () => waiting || refresh().catch(complain); // the files may have been edited meanwhile
  refresh().catch(complain);
}

start();
