// Draws the page from the state, and wires its controls.

function change(update) {
  const focused = document.activeElement?.dataset.key;
  const scrolled = document.querySelector("#table .scroll")?.scrollLeft ?? 0;
  Object.assign(state, { limit: PAGE }, update);
  draw();
  writeAddress();
  document.querySelector("#table .scroll").scrollLeft = update.view ? 0 : scrolled;
  [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus({ preventScroll: !update.view });
}

// The table is not drawn again, so that closing the details gives the focus back to it.
function open({ name }, board) {
  Object.assign(state, { row: name, rowSplit: board.split });
  drawDetails(chosenBoard().group);
  writeAddress();
}

function draw() {
  const { group, board } = chosenBoard(), ours = state.view !== "papers";
  const matches = (row) => (!state.inputs || row.inputs === state.inputs) && matchesSearch(row);
  const shown = board.rows.filter((row) => matches(row) && (row.tied !== false || !state.tiedOnly || state.view !== "ranking"));
  for (const id of ["choices", "highlights", "charts", "search", "filters", "about"]) byId(id).hidden = !ours;
  drawToolbar(board);
  drawDetails(group);
  if (!ours) return show("table", report.papers.map(plainTable));
  drawChoices(group, board);
  show("highlights", highlights(group, board, open, change));
  const axis = state.axis || COSTS[board.device ? LATENCY : FLOPS], axes = COSTS.map((name) => [name, name]).reverse();
  show("axes", segments("Cost", axes, axis, (axis) => change({ axis })));
  show("tradeoff", tradeoffChart(board, shown, COSTS.indexOf(axis), byId("tradeoff").clientWidth, (row) => open(row, board)));
  show("splits", splitChart(group, shown, byId("splits").clientWidth));
  if (state.view === "pivot") {
    drawAbout(board, [`${METRICS[state.metric] ?? board.metrics[state.metric]} % by split. Brackets: 95% interval over the test views.`, group.notes]);
    show("table", sortableTable(pivotColumns(group, board, state.metric), group.models, group.models.filter(matches), state, change, open));
  } else {
    drawAbout(board, board.notes);
    show("table", sortableTable(rankingColumns(board, state.recall), board.rows, shown, state, change, open));
  }
}

function drawDetails(group) {
  const board = group.boards.find(({ split }) => split === state.rowSplit), row = board?.named.get(state.row);
  if (row) openDetails(group, board, row);
  else dialog.close();
}

function drawAbout({ about }, key) {
  const link = ([text, href]) => [" ", h("a", { href, rel: "noreferrer" }, text)];
  const lines = about.map(({ name, text, links }) => [h("b", {}, name), ": ", text, Object.entries(links).map(link)]);
  show("about", h("ul", { class: "notes" }, lines.map((line) => h("li", {}, line))), notes(key));
}

function drawChoices(group, board) {
  const label = (text) => h("span", { class: "label" }, text);
  const menu = (name, key, groups) => {
    const onchange = ({ target }) => change({ [key]: target.value });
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

function drawToolbar(board) {
  const toggle = (key, text) =>
    h("label", {}, h("input", { type: "checkbox", checked: state[key], "data-key": key, onchange: () => change({ [key]: !state[key] }) }), text);
  show("views", segments("View", Object.entries(VIEWS), state.view, (view) => change({ view, sort: "", descending: false })));
  if (byId("search").value !== state.search) byId("search").value = state.search;
  show(
    "filters",
    segments("Inputs", [["", "All"], ...INPUTS.map((kind) => [kind, kind])], state.inputs, (inputs) => change({ inputs })),
    state.view === "ranking" && [toggle("tiedOnly", "Tied with the best"), toggle("recall", "Class recall")],
    state.view === "pivot" && segments("Score", Object.entries({ ...board.metrics, ...METRICS }), state.metric, (metric) => change({ metric })),
  );
}

const theme = document.documentElement.classList, prefersDark = matchMedia("(prefers-color-scheme: dark)");
(prefersDark.onchange = () => theme.toggle("dark", prefersDark.matches))();
byId("theme").onclick = () => theme.toggle("dark");
byId("search").oninput = ({ target }) => change({ search: target.value });
let drawnWidth = innerWidth; // a phone's keyboard and address bar change only the height
onresize = () => drawnWidth !== innerWidth && ((drawnWidth = innerWidth), draw());
dialog.onclose = () => dialog.open || (Object.assign(state, { row: "", rowSplit: "" }), writeAddress());
(onhashchange = () => (readAddress(), draw()))();
