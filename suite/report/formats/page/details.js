// One row in full: scores, confusion matrix, curves and the command that reproduces it.

const METRICS = { accuracy: "Accuracy", f1: "F1", precision: "Precision", recall: "Recall" };
const PANEL = { width: 320, height: 200 };
const meanText = ([mean, , , spread]) => fixed(mean) + (spread == null ? "" : ` ± ${fixed(spread)}`);
const intervalText = ([, low, high]) => `[${fixed(low)}, ${fixed(high)}]`;
const panel = (title, ...content) => h("section", {}, h("h3", {}, title), content);

const dialog = byId("details");

function openDetails(group, board, row) {
  if (!dialog.open) dialog.showModal(); // first, so that it has a width
  const width = dialog.clientWidth - (innerWidth > 640 ? 44 : 24);
  const fact = (name, value, remark) =>
    h("div", {}, h("span", { class: "label" }, name), h("b", {}, value), h("small", {}, remark));
  const where = `${group.data}, split ${board.split}, protocol ${group.protocol}`;
  const facts = [
    Object.entries({ ...board.metrics, ...METRICS }).map(([key, name]) => fact(`${name} %`, meanText(row.scores[key]), intervalText(row.scores[key]))),
    COSTS.map((name, i) => fact(name, row.costText[i], ["trainable", "MACs a sample", "ms at batch 1"][i])),
  ];
  const remarks = [
    row.tied && row !== board.rows[0] && "≈ It cannot be told from the best.",
    row.tied === null && row !== board.rows[0] && "? No verdict: it and the best have one seed each. Bench both with --seeds 3.",
    row.aliases.length > 0 && `In the papers: ${row.aliases.join("; ")}.`,
    row.improving && "↑ Still improving at its last epoch.",
    row.uncounted.length > 0 && `+ Not counted: ${row.uncounted.join(", ")}.`,
    row.cost[LATENCY] != null && `Latency on ${board.device}.`,
    row.kernels.length > 0 && `* With tuned kernels: ${row.kernels.join(", ")}.`,
  ];
  const content = h(
    "div",
    {},
    h(
      "div",
      { class: "spread" },
      h("div", {}, h("h2", { id: "details-name" }, row.name), h("small", {}, `Rank ${row.rank} on ${where} · ${plural(row.seeds, "seed")}`)),
      h("button", { class: "plain", "aria-label": "Close", onclick: () => dialog.close() }, "✕"),
    ),
    h("div", {}, h("div", { class: "facts" }, facts), notes(remarks)),
    h("div", { class: "panels" }, confusionPanel(board, row, width), trainingPanels(row)),
    row.stress.length > 0 && h("div", { class: "panels" }, row.stress.map(stressPanel)),
    commandPanel(row),
  );
  dialog.replaceChildren(content);
  dialog.querySelector("button").focus();
  tip.hidden = true;
}

function trainingPanels({ curves, runs }) {
  if (!curves.length) return panel("Training", notes(["Fitted in one step, with no epochs."]));
  const series = (which, hue, scale) =>
    curves.map((seed) => ({ hue, points: seed[which].map((v, epoch) => [epoch + 1, v / scale]) }));
  const layout = { ...PANEL, x: linearAxis([0, ...curves.map(([loss]) => loss.length)], 1), xTitle: "Epoch" };
  const seeds = runs.length > curves.length ? `each of the first ${curves.length} runs` : "each run";
  return [
    panel(
      "Loss",
      lineChart({ ...layout, yTitle: "Loss" }, [...series(0, "c0", 1000), ...series(1, "c2", 1000)]),
      legend([["Training", "c0"], ["Validation", "c2"]]),
    ),
    panel(
      "Validation accuracy",
      lineChart({ ...layout, yTitle: "Accuracy %", leastStep: 1 }, series(2, "c2", 10)),
      legend([[`A line for ${seeds}`, "c2"]]),
    ),
  ];
}

function stressPanel({ name, unit, levels, accuracy }) {
  const layout = { ...PANEL, height: 160, x: labelAxis(levels, PANEL.width), y: linearAxis([0, 100]) };
  const apart = !/\d/.test(levels.join()); // names, not amounts
  const series = { hue: "c3", apart, points: [...accuracy.entries()], tip: (i, v) => `${levels[i]} ${unit}: ${fixed(v)}%` };
  return panel(`Stress: ${name}`, lineChart({ ...layout, xTitle: unit, yTitle: "Accuracy %" }, [series]));
}

function commandPanel({ command, needs, runs }) {
  const code = h("pre", {}, command.split(/(?=--)/).map((option) => h("span", {}, option)));
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(command).then(() => (target.textContent = "Copied"), () => {});
  };
  return panel(
    "Reproduce",
    h("div", { class: "spread" }, code, h("button", { class: "plain", onclick: copy }, "Copy")),
    notes([needs.length > 0 && `Install first: ${needs.join(", ")}.`, `Runs: ${runs.join(", ")}`]),
  );
}

