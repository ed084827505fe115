// What the reader has chosen. The address holds all of it, so that any view can be reloaded or shared.

const report = JSON.parse(byId("data").textContent);
for (const group of report.groups) {
  for (const board of group.boards) board.named = new Map(board.rows.map((row) => [row.name, row]));
  group.models = [...new Map(group.boards.flatMap((board) => [...board.named])).values()];
}

const VIEWS = { ranking: "Ranking", pivot: "By split", ...(report.papers.length && { papers: "Papers" }) };
const DEFAULTS = {
  data: "", protocol: "", split: "", view: report.view, metric: report.metric, recall: report.recall,
  search: "", inputs: "", tiedOnly: false, axis: "", sort: "", descending: false, limit: PAGE,
  row: "", rowSplit: "", // whose details are open
};
const ALLOWED = { view: Object.keys(VIEWS), inputs: INPUTS, axis: COSTS };
const state = {};

// Anything that a link gets wrong falls back on its default.
function readAddress() {
  const linked = new URLSearchParams(location.hash.slice(1));
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    const text = linked.get(key), known = text !== null && (ALLOWED[key]?.includes(text) ?? true);
    state[key] = known ? { string: text, boolean: text === "true", number: Math.max(usual, +text || 0) }[typeof usual] : usual;
  }
}

function writeAddress() {
  const changed = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
  history.replaceState(null, "", `#${new URLSearchParams(changed)}`);
}

// The board that the state names or, failing that, whichever has the most models. The state then names it.
function chosenBoard() {
  const pick = (key, among) => (among.some((each) => each[key] === state[key]) ? among.filter((each) => each[key] === state[key]) : among);
  const group = pick("protocol", pick("data", report.groups)).reduce((a, b) => (b.models.length > a.models.length ? b : a));
  const board = pick("split", group.boards).reduce((a, b) => (b.rows.length > a.rows.length ? b : a));
  Object.assign(state, { data: group.data, protocol: group.protocol, split: board.split });
  if (!Object.hasOwn({ ...METRICS, ...board.metrics }, state.metric)) state.metric = "accuracy";
  return { group, board };
}

// Every word must be in a row's name, or in a name that a paper gives it. "dgcnn+bica" is two words.
function matchesSearch(row) {
  const text = [row.name, ...row.aliases].join(" ").toLowerCase();
  return state.search.toLowerCase().split(/[\s+]+/).every((word) => text.includes(word));
}
