// Where the page's content comes from: the server of `t2t review`, or the file itself, which `t2t explain` wrote.

const written = JSON.parse(element("data").textContent);
const isLive = !written;
const PATIENCE = 200; // milliseconds before work is shown, and between two looks at its progress
const READING = 8000; // milliseconds for which news stays

let overview = written?.overview;
let waiting = 0; // requests

async function watchProgress() {
  for (;;) {
    await new Promise((done) => setTimeout(done, PATIENCE));
    if (!waiting) return;
    const { progress } = await fetch("progress").then((response) => response.json(), () => ({}));
    const [doing, share] = progress ?? ["Working", null];
    const bar = document.querySelector("progress");
    share === null ? bar.removeAttribute("value") : (bar.value = share);
    element("doing").textContent = `${doing}…`;
    element("working").hidden = !waiting;
  }
}

async function request(name, query = [], body = undefined) {
  const isJson = body && !(body instanceof FormData);
  const options = body ? { method: "POST", body: isJson ? JSON.stringify(body) : body } : {};
  if (isJson) options.headers = { "Content-Type": "application/json" };
  if (!waiting++) watchProgress();
  try {
    const response = await fetch(`${name}?${new URLSearchParams([["version", overview?.version], ...query])}`, options).catch(() => {
      throw new Error("t2t review does not answer. What you kept is saved. Start it again, and open its new address.");
    });
    if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
    return await (name === "import" ? response.blob() : response.json());
  } finally {
    if (!--waiting) element("working").hidden = true;
  }
}

// What the server has worked out for one version is asked for once.
function once(name, keyOf = () => overview.version) {
  let key, answer;
  return () => {
    if (written) return written[name];
    if (key !== keyOf()) [key, answer] = [keyOf(), request(name).catch((error) => ((key = null), Promise.reject(error)))];
    return answer;
  };
}

const source = {
  index: once("index", () => overview.catalogue),
  leftOut: once("leftOut"),
  products: async (indices) => {
    if (!indices.length) return [];
    const found = written ? indices.map((at) => written.products[at]) : await request("products", indices.map((at) => ["at", at]));
    return found.map((product) => ({ ...NO_DETAILS, ...product }));
  },
};

const NO_DETAILS = { records: [], words: [], sources: [], owners: [], wrong: [], unsupported: [], omitted: [], blamed: [], causes: [], maps: {}, text: "" };

let fading;

function say(message, isError = false) {
  clearTimeout(fading);
  if (!isError) fading = setTimeout(() => (element("status").textContent = ""), READING);
  element("status").textContent = isError ? "" : message;
  element("alert").textContent = isError ? message : "";
}

// A conflict means that the page is out of date.
async function complain(error) {
  say(error.message, true);
  if (error.status === 409) await refresh().catch(() => {});
}

// Takes up the server's version, if it has another.
async function refresh(wanted = null) {
  const latest = await request("overview");
  if (latest.version === overview?.version) return;
  overview = latest;
  showSummary();
  if (wanted) history.replaceState(null, "", `#${new URLSearchParams(wanted)}`);
  await show(wanted ? {} : { scroll: scrollY });
}
