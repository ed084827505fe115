// The tables. A column has a `name`, a `cell` for an item and the `value` to sort it by; `heat` shades it.
// `boardOf` gives the board whose row a click on the cell opens.

const PAGE = 100;
const mark = (sign, title) => h("span", { class: "mark", title }, sign);
const tiedMark = (board, row) =>
  row !== board.rows[0] &&
  (row.tied === null ? mark("?", "No verdict from one seed each") : row.tied && mark("≈", "Cannot be told from the best"));
const improvingMark = (row) => row.improving && mark("↑", "Still improving at its last epoch");
const inputsColumn = {
  name: "Inputs",
  kind: "text optional",
  value: (row) => row.inputs,
  cell: (row) => h("span", { class: "tag", style: colour(row.inputs) }, row.inputs),
};
const shareColumn = (name, value) => ({ name, value, heat: true, cell: (row) => fixed(value(row)) });

const opener = (key, ...content) => h("button", { "data-key": `open ${key}` }, content);

function rankingColumns(board, withRecall) {
  const score = (key) => ({
    name: `${board.metrics[key]} %`,
    heat: true,
    value: (row) => row.scores[key][0],
    cell: (row) => [meanText(row.scores[key]), h("small", {}, intervalText(row.scores[key]))],
  });
  return present([
    { name: "#", kind: "rank", value: (row) => row.rank, cell: (row) => [`${row.rank}`, tiedMark(board, row)] },
    { name: "Model", kind: "model", value: (row) => row.name, cell: (row) => h("div", {}, opener(row.name, row.name), improvingMark(row)) },
    inputsColumn,
    Object.keys(board.metrics).map(score),
    board.rows.some((row) => row.robustness != null) && shareColumn("Robust %", (row) => row.robustness),
    board.costs.map((name, i) => ({ name, value: (row) => row.cost[i], cell: (row) => row.costText[i] })),
    { name: "Seeds", value: (row) => row.seeds, cell: (row) => `${row.seeds}` },
    // Last, since many classes would push the costs out of sight.
    withRecall && board.classes.map((name, i) => shareColumn(`${name} recall %`, (row) => row.recall[i])),
  ]).map((column) => ({ ...column, boardOf: () => board }));
}

function pivotColumns(group, chosen, metric) {
  const split = (board) => ({
    name: board.split,
    heat: true,
    boardOf: ({ name }) => board.named.has(name) && board,
    value: ({ name }) => board.named.get(name)?.scores[metric][0],
    cell: ({ name }) => {
      const row = board.named.get(name), score = row?.scores[metric];
      return row ? opener(board.split + name, meanText(score), tiedMark(board, row), improvingMark(row), h("small", {}, intervalText(score))) : DASH;
    },
  });
  const model = { name: "Model", kind: "model", value: (row) => row.name, cell: (row) => opener(row.name, row.name) };
  const boardOf = ({ name }) => [chosen, ...group.boards].find((board) => board.named.has(name));
  return [{ ...model, boardOf }, { ...inputsColumn, boardOf }, ...group.boards.map(split)];
}

// `all` sets the shading, so that filtering leaves colours as they are. Missing values sort last either way.
function sortableTable(columns, all, shown, { sort, descending, limit }, change, open) {
  const by = columns.find(({ name }) => name === sort), sign = descending ? -1 : 1;
  const order = (a, b) =>
    (a == null) - (b == null) || sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  const items = by ? [...shown].sort((a, b) => order(by.value(a), by.value(b))) : shown;
  const ranges = columns.map(({ heat, value }) => heat && extent(present(all.map(value))));
  const heading = (column) => {
    const { name, kind, heat } = column;
    const direction = column === by && (descending ? "descending" : "ascending");
    const onclick = () => change({ sort: name, descending: column === by ? !descending : !!heat });
    return h("th", { class: kind, scope: "col", "aria-sort": direction }, h("button", { "data-key": `sort ${name}`, onclick }, name));
  };
  const line = (item) =>
    h("tr", { class: "opens" }, columns.map(({ kind, heat, value, cell, boardOf }, i) => {
      const board = boardOf(item), onclick = board && (() => open(item, board));
      const shaded = heat && value(item) != null, [low, high] = ranges[i] || [];
      const style = shaded && `--share:${Math.round(26 * ((value(item) - low) / (high - low || 1)) ** 2)}%`;
      return h("td", { class: shaded && value(item) === high ? "best" : kind, style, onclick }, cell(item));
    }));
  const left = items.length - limit, more = () => change({ limit: 2 * limit });
  return [
    grid(columns.map(heading), items.slice(0, limit).map(line)),
    !items.length && h("p", { class: "empty" }, "No model matches."),
    left > 0 && h("button", { class: "plain more", "data-key": "more", onclick: more }, `Show more (${plural(left, "model")} left)`),
  ];
}

const grid = (headings, lines) =>
  h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines)));

function plainTable({ title, header, cells, notes: lines, text_columns }) {
  const row = (tag, texts) => texts.map((text, i) => h(tag, { class: i < text_columns && "text" }, text));
  return [h("h2", {}, title), grid(row("th", header), cells.map((texts) => h("tr", {}, row("td", texts)))), notes(lines)];
}

