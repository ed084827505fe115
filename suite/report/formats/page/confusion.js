// A row's confusion matrix, in the fullest form that fits without scrolling.

const NAMED_CELL = 52, NAMED_MARGINS = 130, DIGIT = 6; // pixels

function confusionPanel({ classes }, row, width) {
  const digits = `${extent([...row.confusion.flat(), classes.length])[1]}`.length;
  const form =
    NAMED_CELL * classes.length + NAMED_MARGINS <= width ? namedMatrix
    : (DIGIT * digits + 2) * (classes.length + 1) <= width ? numberedMatrix
    : listedMistakes;
  const section = panel("Confusion matrix", form(classes, row), notes([`Counts are summed over ${plural(row.seeds, "seed")}.`]));
  section.classList.toggle("wide", classes.length > 3);
  return section;
}

function matrix(kind, names, confusion, recall) {
  const line = (counts, i) => {
    const total = counts.reduce((a, b) => a + b) || 1;
    const cells = counts.map((count) => h("td", { style: `--share:${(55 * count) / total}%` }, `${count}`));
    return h("tr", {}, h("th", { scope: "row" }, names[i]), cells, recall && h("td", {}, fixed(recall[i])));
  };
  const headings = present(["", names, recall && "Recall %"]).map((name) => h("th", { scope: "col" }, name));
  return h("table", { class: kind }, h("caption", {}, "Rows are true classes, and columns predicted ones."),
    h("thead", {}, h("tr", {}, headings)), h("tbody", {}, confusion.map(line)));
}

const namedMatrix = (classes, { confusion, recall }) => matrix("confusion", classes, confusion, recall);
const recallText = (share) => h("small", {}, share == null ? " not tested" : ` recall ${fixed(share)}%`);

const numberedMatrix = (classes, { confusion, recall }) => [
  matrix("confusion numbered", classes.map((_, i) => `${i + 1}`), confusion),
  h("ol", { class: "classes" }, classes.map((name, i) => h("li", {}, h("b", {}, name), recallText(recall[i])))),
];

function listedMistakes(classes, { confusion, recall }) {
  const taken = (counts) =>
    [...counts.entries()].filter(([, count]) => count).sort((a, b) => b[1] - a[1]).map(([i, count]) => `${count} as ${classes[i]}`);
  const line = (name, i) => h("li", {}, h("b", {}, name), recallText(recall[i]), h("div", {}, taken(confusion[i]).join(", ")));
  return h("ol", { class: "classes" }, classes.map(line));
}
