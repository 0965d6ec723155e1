// Trends: any measure over time, or by any field.
import { get } from "../lib/api.js";
import { bars, chart, MAX_SERIES } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { DAY_SECONDS, epochSeconds, sentence, tagValue } from "../lib/format.js";
import { writeName } from "../lib/names.js";
import { card, heading, notes, panel, table } from "../lib/widgets.js";
import { choice, fieldNames, nothingHappened, reportForm, textField } from "./report.js";

const MAX_BARS = 25;
const MAX_TABLE_ROWS = 200;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

const range = (first, last, step = 1) =>
  Array.from({ length: (last - first) / step + 1 }, (_, i) => first + i * step);
const isoDate = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);
const days = (seen) => range(epochSeconds(seen[0]), epochSeconds(seen.at(-1)), DAY_SECONDS).map(isoDate);

// A report has no row for a time with no event, so each axis lists all its points.
const TIME_AXES = {
  date: { title: "Day", points: days },
  month: { title: "Month", points: (seen) => [...new Set(days(seen).map((day) => day.slice(0, 7)))] },
  hour: {
    title: "Hour of the day",
    points: () => range(0, 23),
    label: (hour) => `${hour}:00`,
    isCycle: true,
  },
  weekday: {
    title: "Day of the week",
    points: () => range(1, 7),
    label: (day) => WEEKDAYS[day - 1],
    isCycle: true,
  },
};

/** Charts the column `figure` of a trend whose first field is a time, with a series for each value of `split`. */
export function timeChart(reply, { title, figure = "value", split, gap = 0 }) {
  const [field] = reply.columns;
  const axis = TIME_AXES[field];
  const points = axis.points(reply.rows.map((row) => row[field]));
  const total = (rows) => rows.reduce((sum, row) => sum + Number(row[figure]), 0);
  const groups = [...Map.groupBy(reply.rows, (row) => (split ? tagValue(row[split]) : title))].sort(
    (a, b) => total(b[1]) - total(a[1]),
  );
  const series = groups.slice(0, MAX_SERIES).map(([name, rows]) => {
    const byPoint = new Map(
      rows.map((row) => [row[field], row[figure] === null ? null : Number(row[figure])]),
    );
    return { name, values: points.map((point) => byPoint.get(point) ?? gap) };
  });
  return [
    chart({
      title,
      labels: points.map(axis.label ?? String),
      series,
      endsEarly: !axis.isCycle && reply.to.startsWith(points.at(-1)),
      kind: axis.isCycle && !split ? "columns" : "line",
    }),
    groups.length > MAX_SERIES &&
      h("p.small.muted", null, `The ${MAX_SERIES} largest of ${groups.length} are drawn.`),
  ];
}

function drawChart(reply, state, title) {
  const fields = reply.columns.slice(0, -2);
  const figure = state.measure === "users" ? "users" : "value";
  if (reply.rows.some((row) => typeof row[figure] === "string" || Array.isArray(row[figure]))) return null;
  if (Object.hasOwn(TIME_AXES, fields[0]) && fields.length <= 2) {
    const hasZero = /^(users|count|sum|distinct|session_seconds)\b/i.test(state.measure);
    return timeChart(reply, { title, figure, split: fields[1], gap: hasZero ? 0 : null });
  }
  const rows = reply.rows.map((row) => ({
    label: fields.map((name) => tagValue(row[name])).join(", "),
    value: row[figure] ?? 0,
  }));
  return bars(rows.sort((a, b) => Number(b.value) - Number(a.value)).slice(0, MAX_BARS));
}

function drawTrend(reply, state, title) {
  if (!reply.rows.length) return nothingHappened();
  const picture = drawChart(reply, state, title);
  const valueTitle = state.measure === "users" ? "Events" : title;
  const column = (name) => ({
    title: { value: valueTitle, users: "Users" }[name] ?? sentence(name),
    cell: (row) => tagValue(row[name]),
    isNumber: name === "value" || name === "users",
  });
  const isCut =
    reply.rows.length > MAX_TABLE_ROWS &&
    h("span.small.muted", null, `The first ${MAX_TABLE_ROWS} of ${reply.rows.length} rows`);
  return [
    notes(reply),
    picture && card(title, null, picture),
    card("Figures", isCut, table(reply.columns.map(column), reply.rows.slice(0, MAX_TABLE_ROWS))),
  ];
}

export function trendView(linked, project) {
  const state = { measure: "count()", by: "date", ...linked };
  const ofField = (name) => [
    [`sum(${writeName(name)})`, `Total ${name}`],
    [`avg(${writeName(name)})`, `Average ${name}`],
  ];
  const measures = [
    ["count()", "Events"],
    ["users", "Active users"],
    ["distinct(session)", "Sessions"],
    ...fieldNames(project, true).flatMap(ofField),
  ];
  const texts = ["event", "source", ...fieldNames(project, false)];
  const fields = [
    choice(state, "measure", "Measure", measures),
    textField(state, "where", "Only events where", "event = 'pay'"),
    choice(state, "by", "By", [
      ...Object.entries(TIME_AXES).map(([name, { title }]) => [name, title]),
      ...texts,
    ]),
    choice(state, "split", "Split by", [["", "Nothing"], ...texts]),
  ];
  const measure =
    (state.measure === "users" ? "count()" : state.measure) + (state.where ? ` where ${state.where}` : "");
  const request = {
    measure,
    by: [...new Set([state.by, state.split])].filter(Boolean).join(","),
    from: state.from,
    audience: state.audience,
  };
  const title = new Map(measures).get(state.measure) ?? state.measure;
  const result = panel(
    async (signal) => drawTrend(await get("reports/trend", request, signal), state, title),
    "div.stack",
  );
  return [
    heading("Trends", "Follow any measure over time, or compare it by any field."),
    reportForm(state, project, fields),
    result,
  ];
}
