// One user: their tags, a tag over time, their usage and their timeline.
import { get, userPath } from "../lib/api.js";
import { bars, chart } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import {
  epochSeconds,
  holdsTime,
  namespaceOf,
  sentence,
  shortLabel,
  tagLabel,
  tagValue,
  time,
} from "../lib/format.js";
import { link, remember } from "../lib/link.js";
import { readReference, writeName, writeReference } from "../lib/names.js";
import { button, card, empty, failure, heading, panel, select, table, userLink } from "../lib/widgets.js";
import { fieldNames } from "./report.js";
import { timeChart } from "./trend.js";

const MAX_KEYS = 8;
const MAX_CHANGES = 30;
const FIRST_EVENTS = 20;

const isKeyed = (value) => Array.isArray(value) && typeof value[0] === "object";

/** The document's tags as { name, value }, with dotted names. */
function flatten(object, prefix = "") {
  const isNamespace = (value) => typeof value === "object" && !Array.isArray(value);
  return Object.entries(object).flatMap(([key, value]) =>
    isNamespace(value) ? flatten(value, `${prefix}${key}.`) : [{ name: prefix + key, value }],
  );
}

const largestKeys = (pairs) => pairs.toSorted((a, b) => Number(b.value) - Number(a.value)).slice(0, MAX_KEYS);

function searchForm(id) {
  const input = h("input", {
    type: "search",
    name: "id",
    value: id,
    required: true,
    autofocus: !id,
    placeholder: "User id",
    "aria-label": "User id",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = link("user", { id: input.value });
  };
  return h("form.inline", { role: "search", onsubmit }, input, h("button.primary", null, "Look up"));
}

function tagCards(tags, describe, showHistory) {
  const entry = ({ name, value }) => {
    const label = shortLabel(name);
    const title = `${name}: ${describe(name)?.definition}`;
    if (!isKeyed(value)) {
      return h(
        "div.tag",
        null,
        h(
          "dt",
          null,
          button("quiet", label, () => showHistory(name), { title }),
        ),
        h("dd", null, tagValue(value, describe(name))),
      );
    }
    const rows = largestKeys(value).map((pair) => ({
      label: pair.key,
      value: Number(pair.value) || 0,
      text: tagValue(pair.value, describe(name)),
    }));
    return h(
      "div.keyed",
      null,
      h("dt.muted", { title }, label),
      h(
        "dd.small",
        null,
        bars(rows),
        value.length > MAX_KEYS && h("p.muted", null, `and ${value.length - MAX_KEYS} more`),
      ),
    );
  };
  const namespaces = Map.groupBy(tags, ({ name }) => namespaceOf(name));
  return [...namespaces].map(([namespace, members]) =>
    card(namespace, null, h("dl", null, members.map(entry))),
  );
}

function drawHistory({ rows }, name, tag, project) {
  if (!rows.some(({ value }) => value !== null))
    return empty("This tag has never had a value", "Choose another one.");
  const isAmount = ({ value }) => typeof value !== "string" && !Array.isArray(value);
  if (!rows.every(isAmount) || (tag && holdsTime(tag))) {
    const columns = [
      { title: "Since", cell: (row) => time(epochSeconds(row.time)) },
      { title: "Value", cell: (row) => tagValue(row.value, tag) },
    ];
    return [
      table(columns, rows.slice(-MAX_CHANGES).reverse()),
      rows.length > MAX_CHANGES &&
        h("p.small.muted", null, `The latest ${MAX_CHANGES} of ${rows.length} changes.`),
    ];
  }
  const points = [...rows, { time: project.clock, value: rows.at(-1).value }];
  const times = points.map((point) => epochSeconds(point.time));
  const positions = times.map((each) => (100 * (each - times[0])) / (times.at(-1) - times[0] || 1));
  const values = points.map(({ value }) => (value === null ? null : Number(value)));
  return chart({
    title: tagLabel(name),
    labels: times.map(time),
    series: [{ name: tagLabel(name), values }],
    kind: "steps",
    positions,
  });
}

/** The card has `show(name)`, which turns it to another tag. */
function historyCard(state, project, tags, describe) {
  const keysOf = ({ name, value }) => value.map(({ key }) => writeReference(name, key));
  const held = tags.flatMap((tag) => (isKeyed(tag.value) ? keysOf(tag) : [tag.name]));
  const isAmount = ({ name, value }) =>
    typeof value === "number" &&
    value > 0 &&
    describe(name)?.origin === "measure" &&
    !holdsTime(describe(name));
  const first = state.tag ?? tags.find(isAmount)?.name ?? held[0];
  const names = [
    ...new Set([
      ...held,
      first,
      ...project.tags.filter(({ shape }) => shape !== "keyed").map(({ name }) => name),
    ]),
  ].sort();
  const chooser = select(
    names.map((name) => [name, tagLabel(name)]),
    first,
    {
      name: "tag",
      "aria-label": "Tag to chart",
      onchange: () => show(chooser.value),
    },
  );
  const result = panel(async (signal) => {
    const tag = chooser.value;
    return drawHistory(
      await get(`${userPath(state.id)}/history`, { tag }, signal),
      tag,
      describe(readReference(tag).name),
      project,
    );
  });
  const show = (tag) => {
    remember({ tag: (chooser.value = tag) });
    result.load();
    result.scrollIntoView({ block: "nearest" });
  };
  return Object.assign(card("Tag over time", chooser, result), { show });
}

function usageCard(state, project) {
  const texts = [...fieldNames(project, false), "event", "source"];
  const measures = [
    ["count()", "Events"],
    ...fieldNames(project, true).map((name) => [`sum(${writeName(name)})`, sentence(name)]),
  ];
  const hasAppTime = texts.includes("app") && measures.some(([text]) => text === "sum(seconds)");
  const onchange = ({ target }) => {
    remember({ [target.name]: target.value });
    result.load();
  };
  const measure = select(measures, state.measure ?? (hasAppTime ? "sum(seconds)" : ""), {
    name: "measure",
    "aria-label": "Measure",
    onchange,
  });
  const by = select(texts, state.by ?? (hasAppTime ? "app" : "event"), {
    name: "by",
    "aria-label": "Field",
    onchange,
  });
  const result = panel(async (signal) => {
    const withField = `${measure.value} where ${writeName(by.value)} is not null`;
    const trend = (field) => get("reports/trend", { measure: withField, by: field, user: state.id }, signal);
    const [byField, byHour] = await Promise.all([trend(by.value), trend("hour")]);
    if (!byField.rows.length)
      return empty(`No event of theirs has a value for ${by.value}`, "Choose another field.");
    const rows = largestKeys(byField.rows).map((row) => ({
      label: row[byField.columns[0]],
      value: row.value,
    }));
    return [
      bars(rows),
      h("h3", null, "By hour of the day"),
      timeChart(byHour, { title: measure.selectedOptions[0].text }),
    ];
  });
  return card("Usage", h("div.inline", null, measure, "by", by), result);
}

function timelineCard(state) {
  let limit = Number(state.events) || FIRST_EVENTS;
  const more = button("", "Show more", () => {
    remember({ events: (limit *= 5) });
    result.load();
  });
  const result = panel(async (signal) => {
    const { columns, rows } = await get(
      `${userPath(state.id)}/events`,
      { limit: limit + 1, "newest-first": true },
      signal,
    );
    more.hidden = rows.length <= limit;
    if (!rows.length) return empty("No events", "This user has only imported tags.");
    const fields = columns.filter((name) => !["time", "source", "event", "session"].includes(name));
    const detail = (row) => (name) =>
      row[name] !== null && h("span", null, h("span.muted", null, `${name} `), tagValue(row[name]));
    const shown = [
      { title: "Time", cell: (row) => time(epochSeconds(row.time)) },
      { title: "Event", cell: (row) => h("span.badge", { title: `from ${row.source}` }, row.event) },
      { title: "Details", cell: (row) => h("div.inline", null, fields.map(detail(row))) },
    ];
    return table(shown, rows.slice(0, limit));
  }, "div.timeline");
  return card("Timeline", null, result, more);
}

function invitation() {
  const examples = panel(async (signal) => {
    const { members } = await get("audience/members", { limit: 12 }, signal);
    return h(
      "div.people",
      null,
      members.map(({ user_id }) => userLink(user_id)),
    );
  });
  return card("Or start with one of these", null, examples);
}

export async function userView(state, project) {
  const top = heading(
    state.id ? `User ${state.id}` : "Users",
    "Look up one person's tags, usage and events.",
    searchForm(state.id),
  );
  if (!state.id) return [top, invitation()];
  const found = await get(userPath(state.id)).catch((error) => error);
  if (found instanceof Error) {
    return [
      top,
      found.status === 404
        ? empty("There is no such user", "Check the id. A new user appears with the next sync.")
        : failure(found),
    ];
  }
  const tags = flatten(found).filter(({ name }) => name !== "user_id");
  const describe = (name) => project.tags.find((tag) => tag.name === name);
  const history = tags.length > 0 && historyCard(state, project, tags, describe);
  const left = h(
    "div.stack",
    null,
    tagCards(tags, describe, (name) => history.show(name)),
  );
  return [
    top,
    h(
      "div.profile",
      null,
      left,
      h("div.stack", null, history, usageCard(state, project), timelineCard(state)),
    ),
  ];
}
