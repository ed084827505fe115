// The cards above the charts.

const card = (onclick, name, value, remark) =>
  h(onclick ? "button" : "div", { class: "card", onclick, "data-key": onclick && name },
    h("span", { class: "label" }, name), h("b", {}, value), h("small", {}, remark));

function highlights(group, board, open, change) {
  const [ranking] = Object.keys(board.metrics), [best] = board.rows;
  const score = (row) => row.scores[ranking][0], named = (row) => [row.name, improvingMark(row)];
  const model = (name, row, value) => row && card(() => open(row, board), name, value(row), named(row));
  const tied = board.rows.some((row) => row.tied) ? board.rows.filter((row) => row.tied || row === best) : [];
  const least = (axis) => tied.filter((row) => row.cost[axis] != null).sort((a, b) => a.cost[axis] - b.cost[axis])[0];
  // Other protocols that set the same test.
  const rivals = report.groups.flatMap(({ protocol, boards }) =>
    boards.filter((other) => other.test === board.test && other !== board).map(({ rows: [row] }) => ({ protocol, row })));
  const [better] = rivals.filter(({ row }) => score(row) > score(best)).sort((a, b) => score(b.row) - score(a.row));
  const title = (ranking === "accuracy" ? "Most accurate" : `Best ${board.metrics[ranking]}`) + (rivals.length ? " under this protocol" : "");
  const runs = board.rows.reduce((count, row) => count + row.runs.length, 0);
  return [
    model(title, best, (row) => `${fixed(score(row))}%`),
    model("Fastest tied with it", least(LATENCY), (row) => row.costText[LATENCY].replace(/[\d.]+/, "$& ms")),
    model("Smallest tied with it", least(PARAMS), (row) => `${row.costText[PARAMS]} params`),
    better && card(() => change({ protocol: better.protocol }), "Higher under another protocol →", `${fixed(score(better.row))}%`,
      [named(better.row), `, under ${better.protocol}`]),
    card(null, "On this board", plural(board.rows.length, "model"), `${plural(runs, "run")}, ${plural(board.views, "test view")}`),
  ];
}
