// Bars, histograms, and line or column charts that a pointer or the arrow keys can read.
import { fill, h, svg } from "./dom.js";
import { compact, number } from "./format.js";

export const MAX_SERIES = 8; // the colours in charts.css
const GRID_LINES = 4;
const MAX_X_LABELS = 6;
const MAX_DOTS = 40;

const share = (part, whole) => `${whole > 0 ? (100 * Math.max(part, 0)) / whole : 0}%`;
const greatest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

export const track = (part, whole) =>
  h("div.track", null, h("div.fill", { style: { width: share(part, whole) } }));

/** A row is { label, value }, and may have a `text` to show for the value. */
export function bars(rows) {
  const most = greatest(rows.map((row) => Number(row.value)));
  const cells = ({ label, value, text }) => [
    h("span", { title: typeof label === "string" && label }, label),
    track(Number(value), most),
    h("span.number", null, text ?? number(value)),
  ];
  return h("div.bars", null, rows.map(cells));
}

/** A bucket is { label, count, isChosen }; `ends` are the texts under the two ends.
 * Heights go by the square root, or one tall bar for zero would flatten all the rest. */
export function histogram(buckets, ends) {
  const most = greatest(buckets.map((bucket) => bucket.count));
  const bar = ({ label, count, isChosen }) =>
    h("div", {
      class: isChosen && "chosen",
      title: `${label}: ${number(count)}`,
      style: { height: count ? `max(2px, ${share(Math.sqrt(count), Math.sqrt(most))})` : "0" },
    });
  return [
    h(
      "div.histogram",
      { role: "img", "aria-label": `Values from ${ends[0]} to ${ends[1]}` },
      buckets.map(bar),
    ),
    h(
      "div.x",
      null,
      ends.map((end) => h("span", null, end)),
    ),
  ];
}

/** Round values for the grid lines, lowest first, that cover zero and all the values. */
function gridValues(values) {
  const high = greatest(values);
  const low = -greatest(values.map((value) => -value));
  const rough = (high - low || 1) / (low < 0 ? GRID_LINES - 1 : GRID_LINES);
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 3, 4, 5, 6, 8, 10].map((m) => m * magnitude).find((each) => each >= rough);
  const step = values.every((value) => Number.isInteger(value ?? 0)) ? Math.max(1, round) : round;
  return Array.from({ length: GRID_LINES + 1 }, (_, i) => (Math.floor(low / step) + i) * step || 0);
}

function drawLine(values, xs, y, { isStepped, isAlone, endsEarly }) {
  const points = values.map((value, i) => (value === null ? null : `${xs[i]} ${y(value)}`));
  const move = (point, i) => {
    const held = isStepped && points[i - 1] ? `H${xs[i]}` : "";
    return held + (point ? `${points[i - 1] ? "L" : "M"}${point}` : "");
  };
  const moves = points.map(move);
  const d = moves.join("");
  const isTailDashed = endsEarly && points.at(-1) && points.at(-2);
  return [
    isAlone && !points.includes(null) && svg("path", { class: "area", d: `${d}V${y(0)}H${xs[0]}Z` }),
    svg("path", { d: isTailDashed ? moves.slice(0, -1).join("") : d }),
    isTailDashed && svg("path", { class: "unfinished", d: `M${points.at(-2)}L${points.at(-1)}` }),
    points.length <= MAX_DOTS &&
      svg("path", { class: "dot", d: points.map((p) => (p ? `M${p}h0` : "")).join("") }),
  ];
}

function drawColumns(values, xs, y) {
  const width = 70 / values.length;
  const column = (value, i) =>
    svg("rect", {
      x: xs[i] - width / 2,
      width,
      y: Math.min(y(value), y(0)),
      height: Math.abs(y(value) - y(0)),
    });
  return values.map((value, i) => column(value ?? 0, i));
}

/** Shows `describe(index)` for the point that the pointer or the arrow keys choose. */
function addCursor(plot, xs, describe) {
  const tip = h("div.tip", { role: "status" });
  const cursor = h("div.cursor", { hidden: true }, tip);
  let at = xs.length - 1;
  const show = (index) => {
    at = Math.max(0, Math.min(xs.length - 1, index));
    fill(tip, describe(at));
    Object.assign(cursor, { hidden: false, className: xs[at] > 50 ? "cursor late" : "cursor" });
    cursor.style.left = `${xs[at]}%`;
  };
  plot.append(cursor);
  plot.onfocus = () => show(at);
  plot.onblur = plot.onpointerleave = () => (cursor.hidden = true);
  plot.onkeydown = ({ key }) => show(at + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
  plot.onpointermove = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    const distance = (i) => Math.abs(xs[i] - (100 * (clientX - left)) / width);
    show(xs.reduce((best, _, i) => (distance(i) < distance(best) ? i : best), 0));
  };
}

/**
 * `labels` name the points; a series is { name, values }, with null for a gap. `kind` is "line", "steps" or
 * "columns". Points are evenly spaced, unless `positions` gives each a percentage. `endsEarly` says
 * that the last point's period is not over.
 */
export function chart({ title, labels, series, kind = "line", positions, endsEarly }) {
  const count = labels.length;
  const isCentred = kind === "columns" || count === 1;
  const xs = positions ?? labels.map((_, i) => 100 * (isCentred ? (i + 0.5) / count : i / (count - 1)));
  const grid = gridValues(series.flatMap(({ values }) => values));
  const y = (value) => (100 * (grid.at(-1) - value)) / (grid.at(-1) - grid[0]);
  const draw = kind === "columns" ? drawColumns : drawLine;
  const style = { isStepped: kind === "steps", isAlone: series.length === 1, endsEarly };
  const shapes = series.map(({ values }, i) =>
    svg("g", { class: `series-${i}` }, draw(values, xs, y, style)),
  );
  const key = (i, text) => h(`span.key.series-${i}`, null, text);

  const plot = h(
    "div.plot",
    { tabindex: 0, role: "group", "aria-label": `${title}. The arrow keys read the values.` },
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, shapes),
  );
  addCursor(plot, xs, (at) => [
    h("strong", null, labels[at], endsEarly && at === count - 1 && ", so far"),
    series.map(({ name, values }, i) =>
      key(i, `${name}: ${values[at] === null ? "none" : number(values[at])}`),
    ),
  ]);
  const stride = positions ? count : Math.ceil(count / MAX_X_LABELS);
  const tick = (label, i) =>
    (i % stride === 0 || (positions && i === count - 1)) &&
    h(
      "span",
      { style: { left: `${xs[i]}%`, translate: `-${xs[i] < 1 || xs[i] > 95 ? xs[i] : 50}%` } },
      label,
    );
  return h(
    "figure.chart",
    null,
    h(
      "div.y",
      null,
      grid.map((value) => h("span", null, compact(value))),
    ),
    plot,
    h("div.x", null, labels.map(tick)),
    series.length > 1 &&
      h(
        "div.inline.legend",
        null,
        series.map(({ name }, i) => key(i, name)),
      ),
  );
}
