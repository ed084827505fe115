// The page's state, and drawing it. The address keeps the chosen board, so that it can be linked to.

const report = JSON.parse(byId("data").textContent);
for (const group of report.groups) {
  for (const board of group.boards) board.named = new Map(board.rows.map((row) => [row.name, row]));
  group.models = [...new Map(group.boards.flatMap((board) => [...board.named])).values()];
}

const linked = new URLSearchParams(location.hash.slice(1));
const state = {
  ...Object.fromEntries(["data", "protocol", "split"].map((key) => [key, linked.get(key)])),
  view: report.view, metric: report.metric, recall: report.recall,
  search: "", inputs: null, tiedOnly: false, axis: null, sort: null, limit: PAGE,
};

function change(update) {
  const focused = document.activeElement?.dataset.key;
  const scrolled = document.querySelector("#table .scroll")?.scrollLeft ?? 0;
  Object.assign(state, { limit: PAGE }, update);
  const { group, board } = draw();
  if (update.data || update.protocol || update.split)
    location.replace(`#${new URLSearchParams({ data: group.data, protocol: group.protocol, split: board.split })}`);
  document.querySelector("#table .scroll").scrollLeft = update.view ? 0 : scrolled;
  [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus({ preventScroll: true });
}

// What the state names or, failing that, whichever has the most models.
function chosen() {
  const pick = (key, groups) => (groups.some((g) => g[key] === state[key]) ? groups.filter((g) => g[key] === state[key]) : groups);
  const group = pick("protocol", pick("data", report.groups)).reduce((a, b) => (b.models.length > a.models.length ? b : a));
  const board = pick("split", group.boards).reduce((a, b) => (b.rows.length > a.rows.length ? b : a));
  return { group, board };
}

function draw() {
  const { group, board } = chosen(), words = state.search.toLowerCase().split(/\s+/);
  const matches = (row) =>
    (!state.inputs || row.inputs === state.inputs) && words.every((word) => row.name.toLowerCase().includes(word));
  const shown = board.rows.filter((row) => matches(row) && (row.tied !== false || !state.tiedOnly || state.view !== "ranking"));
  const open = ({ name }, from = board) => {
    const holder = [from, ...group.boards].find((each) => each.named.has(name));
    openDetails(group, holder, holder.named.get(name));
  };
  drawChoices(group, board);
  drawHighlights(board, open);
  drawToolbar();
  const axis = state.axis ?? (board.device ? LATENCY : FLOPS);
  show("axes", segments("Cost", [...COSTS.entries()].reverse(), axis, (axis) => change({ axis })));
  show("tradeoff", tradeoffChart(board, shown, axis, byId("tradeoff").clientWidth, open));
  show("splits", splitChart(group, shown, byId("splits").clientWidth));
  if (state.view === "papers") show("table", report.papers.map(plainTable));
  else if (state.view === "pivot") {
    const table = sortableTable(pivotColumns(group, state.metric), group.models, group.models.filter(matches), state, change, open);
    show("table", table, notes([`${METRICS[state.metric] ?? board.metrics[state.metric]} % by split. Brackets: 95% interval over the test views.`, group.notes]));
  } else {
    const table = sortableTable(rankingColumns(board, state.recall), board.rows, shown, state, change, open);
    show("table", table, notes(board.notes));
  }
  return { group, board };
}

function drawChoices(group, board) {
  const label = (text) => h("span", { class: "label" }, text);
  const menu = (name, key, groups) => {
    const onchange = ({ target }) => change({ data: group.data, [key]: target.value });
    const values = [...new Set(groups.map((each) => each[key]))];
    const options = values.map((value) => h("option", { value, selected: value === group[key] }, value));
    return h("label", {}, label(name), h("select", { "data-key": key, onchange }, options));
  };
  const splits = group.boards.map(({ split }) => [split, split]);
  show(
    "choices",
    menu("Dataset", "data", report.groups),
    menu("Protocol", "protocol", report.groups.filter(({ data }) => data === group.data)),
    h("div", {}, label("Split"), segments("Split", splits, board.split, (split) => change({ split }))),
  );
}

function drawHighlights(board, open) {
  const card = (tag, attributes, name, value, remark) =>
    h(tag, { class: "card", ...attributes }, h("span", { class: "label" }, name), h("b", {}, value), h("small", {}, remark));
  const model = (name, row, value) => row && card("button", { onclick: () => open(row) }, name, value(row), [row.name, improvingMark(row)]);
  const tied = board.rows.some((row) => row.tied) ? board.rows.filter((row, place) => row.tied || !place) : [];
  const least = (axis) => tied.filter((row) => row.cost[axis] > 0).sort((a, b) => a.cost[axis] - b.cost[axis])[0];
  const [ranking] = Object.keys(board.metrics);
  const runs = board.rows.reduce((count, row) => count + row.runs.length, 0);
  show(
    "highlights",
    model(ranking === "accuracy" ? "Most accurate" : `Best ${board.metrics[ranking]}`, board.rows[0], (row) => `${fixed(row.scores[ranking][0])}%`),
    model("Fastest tied with it", least(LATENCY), (row) => row.costText[LATENCY].replace(/[\d.]+/, "$& ms")),
    model("Smallest tied with it", least(PARAMS), (row) => row.costText[PARAMS]),
    card("div", {}, "On this board", plural(board.rows.length, "model"), `${plural(runs, "run")}, ${plural(board.views, "test view")}`),
  );
}

function drawToolbar() {
  const views = Object.entries({ ranking: "Ranking", pivot: "By split", ...(report.papers.length && { papers: "Papers" }) });
  const toggle = (key, text) =>
    h("label", {}, h("input", { type: "checkbox", checked: state[key], "data-key": key, onchange: () => change({ [key]: !state[key] }) }), text);
  show("views", segments("View", views, state.view, (view) => change({ view, sort: null })));
  byId("search").hidden = state.view === "papers";
  show(
    "filters",
    state.view !== "papers" &&
      segments("Inputs", [[null, "All"], ...INPUTS.map((kind) => [kind, kind])], state.inputs, (inputs) => change({ inputs })),
    state.view === "ranking" && [toggle("tiedOnly", "Tied with the best"), toggle("recall", "Class recall")],
    state.view === "pivot" && segments("Score", Object.entries(METRICS), state.metric, (metric) => change({ metric })),
  );
}

const theme = document.documentElement.classList, prefersDark = matchMedia("(prefers-color-scheme: dark)");
(prefersDark.onchange = () => theme.toggle("dark", prefersDark.matches))();
byId("theme").onclick = () => theme.toggle("dark");
byId("search").oninput = ({ target }) => change({ search: target.value });
let drawnWidth = innerWidth; // a phone's keyboard and address bar change only the height
onresize = () => drawnWidth !== innerWidth && ((drawnWidth = innerWidth), draw());
draw();
