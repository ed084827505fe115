// Charts as SVG, drawn at their real width so that text keeps its size on a phone.

const INPUTS = ["HRRP", "Points", "Fused"];
const COSTS = ["Params", "FLOPs", "Latency"]; // in the order of a row's `cost`
const [PARAMS, FLOPS, LATENCY] = COSTS.keys();
const accuracy = (row) => row.scores.accuracy[0];
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const prefixed = (value) => {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(value) / 3 + 1e-9)));
  return compact(value / 1000 ** power) + ["", " k", " M", " G", " T"][power];
};

// An axis has `at`, from a value to 0…1, and `ticks`, as [value, label] pairs.
function linearAxis(values, leastStep = 0.001) {
  const [least, most] = extent(values);
  const rough = Math.max((most - least) / 5, leastStep), unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const last = Math.ceil(most / step - 1e-9), first = Math.min(Math.floor(least / step + 1e-9), last - 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
  return { at: (v) => (v / step - first) / (last - first), ticks: ticks.map((v) => [v, compact(v)]) };
}

function logAxis(values) {
  const [least, most] = extent(values).map(Math.log10);
  const margin = Math.max(0.06 * (most - least), (0.8 - (most - least)) / 2);
  const low = least - margin, high = most + margin, ticks = [];
  for (let power = Math.floor(low); power <= high; power++)
    for (const factor of high - low > 2.5 ? [1] : [1, 2, 5]) ticks.push(factor * 10 ** power);
  const at = (v) => (Math.log10(v) - low) / (high - low);
  return { at, ticks: ticks.filter((v) => at(v) >= 0 && at(v) <= 1).map((v) => [v, prefixed(v)]) };
}

function labelAxis(labels, width) {
  const room = (width - 50) / labels.length, every = Math.ceil((6 * extent(labels.map((l) => l.length))[1] + 6) / room);
  return { at: (i) => (i + 0.5) / labels.length, ticks: [...labels.entries()].filter(([i]) => i % every === 0) };
}

// Axes, and the marks that `draw` makes with functions from values to pixels.
function chart({ width, height, x, y, xTitle, yTitle }, draw) {
  const left = 46, right = width - 12, top = 16, bottom = height - 40;
  const px = (v) => left + x.at(v) * (right - left), py = (v) => bottom - y.at(v) * (bottom - top);
  const text = (x, y, anchor, words, transform) => svg("text", { x, y, "text-anchor": anchor, transform }, words);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yTitle} by ${xTitle}` },
    y.ticks.map(([v, label]) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: py(v), y2: py(v) }),
      text(left - 7, py(v) + 4, "end", label),
    ]),
    x.ticks.map(([v, label]) => text(px(v), bottom + 17, "middle", label)),
    text((left + right) / 2, height - 6, "middle", xTitle),
    text(-(top + bottom) / 2, 10, "middle", yTitle, "rotate(-90)"),
    draw(px, py),
  );
}

const legend = (entries) =>
  h("div", { class: "legend" }, present(entries.map(([name, hue, sign = "●"]) =>
    h("span", {}, h("i", { style: colour(hue) }, sign), name))));

// Each series has a `hue` and `points` as [x, y], a `tip` if its points are to be marked, and `apart` if not joined.
// x counts in whole steps, and the line breaks where one is missing.
function lineChart(layout, series) {
  const y = linearAxis(series.flatMap(({ points }) => points.map(([, v]) => v)), layout.leastStep);
  return chart({ y, ...layout }, (px, py) =>
    series.map(({ hue, points, tip, apart }) =>
      svg(
        "g",
        { style: colour(hue) },
        !apart && svg("path", { d: points.map(([a, b], i) => `${points[i - 1]?.[0] === a - 1 ? "L" : "M"}${px(a)},${py(b)}`).join("") }),
        (tip || points.length === 1) &&
          points.map(([a, b]) => svg("circle", { cx: px(a), cy: py(b), r: 3.5, ...(tip && tooltip(() => tip(a, b))) })),
      ),
    ),
  );
}

// The rows that no other beats at the same cost or less, cheapest first. An incomplete count cannot win.
function paretoFront(rows, axis) {
  const known = rows.filter((row) => row.cost[axis] != null && !(axis === FLOPS && row.uncounted.length));
  const front = [];
  for (const row of known.sort((a, b) => a.cost[axis] - b.cost[axis] || accuracy(b) - accuracy(a))) {
    const last = front.at(-1), equal = last?.cost[axis] === row.cost[axis] && accuracy(last) === accuracy(row);
    if (!last || equal || accuracy(row) > accuracy(last)) front.push(row);
  }
  return front;
}

function tradeoffChart(board, shown, axis, width, open) {
  const rows = shown.filter((row) => row.cost[axis] > 0), missing = shown.length - rows.length;
  if (!rows.length) return h("p", { class: "empty" }, `No model shown has a figure for ${COSTS[axis]}.`);
  const front = paretoFront(rows, axis), optimal = new Set(front);
  const xTitle = ["Parameters", "FLOPs (MACs a sample)", "Latency, ms"][axis] + ", log scale";
  const x = logAxis(rows.map((row) => row.cost[axis])), y = linearAxis(rows.map(accuracy), 1);
  const drawn = chart({ width, height: 300, x, y, xTitle, yTitle: "Accuracy %" }, (px, py) => {
    const place = (row) => [px(row.cost[axis]), py(accuracy(row))];
    const dot = (row) => {
      const [cx, cy] = place(row), r = optimal.has(row) ? 5.5 : rows.length > 300 ? 2.5 : 4.5;
      const unit = axis === LATENCY ? " ms" : "";
      const tip = tooltip(() => `${row.name}\nAccuracy ${fixed(accuracy(row))}%\n${COSTS[axis]} ${row.costText[axis]}${unit}`);
      const kind = optimal.has(row) ? "dot optimal" : "dot";
      return svg("circle", { class: kind, cx, cy, r, style: colour(row.inputs), onclick: () => open(row), ...tip });
    };
    // A name goes where it covers no dot and no other name, or else is left to its tooltip.
    const taken = rows.map(place).map(([a, b]) => [a - 3, a + 3, b]);
    const name = (row) => {
      const [cx, cy] = place(row), size = 6 * row.name.length;
      const free = ([x, y]) =>
        x > 46 && x + size < width && taken.every(([from, to, level]) => Math.abs(level - y) > 11 || x > to || x + size < from);
      const spots = [[cx - 9 - size, cy, "end"], [cx - size / 2, cy - 13, "middle"], [cx + 4, cy + 13, "start"], [cx, cy - 13, "start"]];
      const spot = spots.find(free);
      if (!spot) return null;
      const [x, y, anchor] = spot;
      taken.push([x, x + size, y]);
      return svg("text", { class: "name", x: x + size * { start: 0, middle: 0.5, end: 1 }[anchor], y: y + 4, "text-anchor": anchor }, row.name);
    };
    const steps = front.map(place).map(([a, b], i) => (i ? `H${a}V${b}` : `M${a},${b}`)).join("");
    const others = rows.filter((row) => !optimal.has(row));
    return [svg("path", { class: "front", d: steps }), others.map(dot), front.map(dot), [...front].reverse().map(name)];
  });
  const kinds = INPUTS.filter((kind) => rows.some((row) => row.inputs === kind)).map((kind) => [kind, kind]);
  const remarks = present([
    axis === LATENCY && `On ${board.device}`,
    axis === FLOPS && rows.some((row) => row.uncounted.length) && "Incomplete counts are kept off the front",
    missing > 0 && `${plural(missing, "model")} left out, with no figure above 0`,
  ]);
  return [drawn, legend([...kinds, ["Pareto front", "muted", "╌"], ...remarks.map((text) => [text, "muted", ""])])];
}

function splitChart(group, shown, width) {
  if (!shown.length) return h("p", { class: "empty" }, "No model matches.");
  const top = shown.slice(0, 6), splits = group.boards.map((board) => board.split);
  const series = top.map(({ name }, i) => ({
    hue: `c${i}`,
    points: group.boards.flatMap((board, x) => (board.named.has(name) ? [[x, accuracy(board.named.get(name))]] : [])),
    tip: (x, value) => `${name}\n${splits[x]}: ${fixed(value)}%`,
  }));
  const xTitle = shown.length > top.length ? `Split, for the table's best ${top.length} models` : "Split";
  const layout = { width, height: 300, x: labelAxis(splits, width), xTitle, yTitle: "Accuracy %", leastStep: 1 };
  return [lineChart(layout, series.reverse()), legend(top.map(({ name }, i) => [name, `c${i}`]))];
}

