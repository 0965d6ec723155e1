// What the four report views share: a form whose fields are the link's state, and the users behind a figure.
import { get, getLines } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { currentLink, link, remember } from "../lib/link.js";
import {
  downloadButton,
  empty,
  field,
  panel,
  select,
  showDialog,
  suggest,
  userLink,
} from "../lib/widgets.js";

const SAMPLE_SIZE = 24;
const PERIODS = [
  ["", "All time"],
  ["1d", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["365d", "Last 365 days"],
];
let knownEvents = {};

export const nothingHappened = () =>
  empty("No events match", "Try a longer period, another audience or another event.");

/** The fields of events that are text or, if `areNumbers`, numbers. */
export function fieldNames({ sources }, areNumbers) {
  const fields = sources.flatMap((source) => source.fields).filter((each) => each.is_number === areNumbers);
  return [...new Set(fields.map(({ name }) => name))];
}

/** A value that came from a link is offered too, so that the form shows what was asked. */
export function choice(state, name, label, choices) {
  const value = state[name] ?? "";
  const isOffered = !value || choices.some((each) => [each].flat()[0] === value);
  return field(label, select(isOffered ? choices : [...choices, value], value, { name }));
}

export const textField = (state, name, label, placeholder) =>
  field(label, h("input", { name, placeholder, value: state[name] }));

/** The commonest events' names. Finding them reads every timeline, so it is done once for each sync. */
export function eventNames(project) {
  if (knownEvents.clock !== project.clock) {
    const reply = get("reports/trend", { measure: "count()", by: "event", limit: 50 });
    knownEvents = {
      clock: project.clock,
      names: reply.then(
        ({ rows }) => rows.map((row) => row.event),
        () => [],
      ),
    };
  }
  return knownEvents.names;
}

export function eventField(state, name, label, project) {
  const box = textField(state, name, label, "Any event");
  const input = box.querySelector("input");
  input.addEventListener("focus", async () => box.append(suggest(input, await eventNames(project))), {
    once: true,
  });
  return box;
}

/** The fields that every report has come last. Submitting it goes to the new link. */
export function reportForm(state, project, fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    const { view } = currentLink();
    location.hash = link(view, Object.fromEntries(new FormData(event.target)));
  };
  const audiences = [["", "Everyone"], ...project.audiences.map(({ name }) => name)];
  const shared = [choice(state, "from", "Period", PERIODS), choice(state, "audience", "Audience", audiences)];
  return h("form.card.fields", { onsubmit }, fields, shared, h("button.primary", null, "Show"));
}

/** `request` is the report's own parameters with those of a list, such as `reached`. */
function showUsers(report, request, title, count) {
  const path = `reports/${report}/export`;
  const sample = panel(async (signal) => {
    const users = await getLines(path, { ...request, format: "jsonl", limit: SAMPLE_SIZE }, signal);
    if (!users.length) return empty("Nobody to list", "Suppressed users are left out.");
    return h(
      "div.people",
      null,
      users.map(({ user_id }) => userLink(user_id)),
    );
  });
  const summary = h(
    "p.muted",
    null,
    `${plural(count, "user")}. Those who are suppressed are left out of this sample and of the file.`,
  );
  const save = downloadButton("primary", "Download CSV", () => [path, request, `${report}-users.csv`]);
  showDialog(title, [summary, sample, save], () => remember({ list: "" }));
}

/** Gives a click handler that lists the users behind a figure. If the link names that list, it opens now. */
export function usersOpener(report, request, list, title, count) {
  const name = new URLSearchParams(list).toString();
  const open = () => {
    remember({ list: name });
    showUsers(report, { ...request, ...list }, title, count);
  };
  if (currentLink().state.list === name) setTimeout(open);
  return open;
}
