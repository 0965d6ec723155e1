// Funnels: where users drop off, and who they are.
import { get } from "../lib/api.js";
import { track } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { duration, number, percent, plural } from "../lib/format.js";
import { button, card, empty, figure, heading, notes, panel } from "../lib/widgets.js";
import {
  choice,
  eventNames,
  fieldNames,
  nothingHappened,
  reportForm,
  textField,
  usersOpener,
} from "./report.js";

const MAX_GROUPS = 12;
const LABELS = { ordered: "In order", interval: "In order, with a long gap", out_of_order: "Out of order" };

const bar = (name, part, whole, onclick) =>
  button(
    "step",
    [
      h("span", null, name),
      track(part, whole),
      h("span.number", null, number(part), h("span.muted", null, percent(part, whole))),
    ],
    onclick,
    { title: "List these users" },
  );

function stepBars(rows, opener) {
  // A name that two steps share cannot say which is meant; the step's number can.
  const stepOf = (row, i) => (rows.filter(({ step }) => step === row.step).length > 1 ? i + 1 : row.step);
  return rows.map((row, i) => {
    const next = rows[i + 1];
    const reached = opener({ reached: stepOf(row, i) }, `Reached ${row.step}`, row.users);
    const dropped = next && opener({ dropped: stepOf(row, i) }, `Dropped off after ${row.step}`, row.dropped);
    const pace = next?.users > 0 && ` in a median of ${duration(next.median_seconds)}`;
    return [
      bar(`${i + 1}. ${row.step}`, row.users, rows[0].users, reached),
      next &&
        h(
          "div.between.inline",
          null,
          button("quiet", `${number(row.dropped)} dropped off`, dropped),
          h("span.muted", null, `${percent(next.users, row.users)} went on`, pace),
        ),
    ];
  });
}

function labelBars(rows, opener) {
  const sessions = rows
    .filter(({ label }) => label !== "interval")
    .reduce((sum, row) => sum + row.sessions, 0);
  const open = (row) =>
    opener({ reached: row.label }, `Had a session: ${LABELS[row.label].toLowerCase()}`, row.users);
  return [
    h("p.muted", null, `Of ${plural(sessions, "session")}`),
    rows.map((row) => bar(LABELS[row.label], row.sessions, sessions, open(row))),
  ];
}

function headline(rows) {
  const [first, last] = [rows[0], rows.at(-1)];
  const worst = rows.reduce((most, row) => (row.dropped > most.dropped ? row : most));
  return h(
    "div.figures",
    null,
    figure("Entered", number(first.users), `reached ${first.step}`),
    figure(
      "Converted",
      percent(last.users, first.users),
      `${plural(last.users, "user")} reached ${last.step}`,
    ),
    figure("Largest drop-off", number(worst.dropped ?? 0), `after ${worst.step}`),
  );
}

function drawFunnel(reply, request) {
  if (!reply.rows.some((row) => row.users > 0)) return nothingHappened();
  const isOrdered = reply.mode === "ordered";
  const size = ([, rows]) => rows[0].users;
  const groups = [...Map.groupBy(reply.rows, (row) => request.by && row[reply.columns[0]])].sort(
    (a, b) => size(b) - size(a),
  );
  const draw = ([group, rows]) => {
    const opener = (list, title, count) =>
      usersOpener("funnel", request, request.by ? { ...list, group: group ?? "" } : list, title, count);
    const title = request.by ? `${request.by}: ${group ?? "none"}` : (request.funnel ?? "Steps");
    return card(
      title,
      h("span.small.muted", null, "Choose a bar to see its users"),
      h("div.funnel", null, (isOrdered ? stepBars : labelBars)(rows, opener)),
    );
  };
  return [
    notes(reply),
    isOrdered && !request.by && headline(reply.rows),
    groups.slice(0, MAX_GROUPS).map(draw),
    groups.length > MAX_GROUPS &&
      h("p.muted", null, `These are the ${MAX_GROUPS} largest of ${number(groups.length)} groups.`),
  ];
}

async function invitation(project) {
  const names = await eventNames(project);
  return empty(
    "Type the steps of a funnel",
    `Name events in order, with commas between. Your events include: ${names.slice(0, 10).join(", ")}.`,
  );
}

export function funnelView(state, project) {
  const funnel = state.steps ? undefined : (state.funnel ?? project.funnels[0]?.name);
  const request = {
    funnel,
    steps: state.steps,
    within: state.steps && state.within,
    by: state.by,
    from: state.from,
    audience: state.audience,
  };
  const which = choice({ funnel }, "funnel", "Funnel", [
    ["", "My own steps"],
    ...project.funnels.map(({ name }) => name),
  ]);
  const own = [
    textField(state, "steps", "Steps", "detail, cart, pay"),
    textField(state, "within", "Within", "1d"),
  ];
  const showOwn = () =>
    own.forEach((box) => (box.hidden = box.lastChild.disabled = which.lastChild.value !== ""));
  which.addEventListener("change", showOwn);
  showOwn();
  const by = choice(state, "by", "Split by", [["", "Nothing"], ...fieldNames(project, false)]);
  const draw = async (signal) =>
    funnel || state.steps
      ? drawFunnel(await get("reports/funnel", request, signal), request)
      : invitation(project);
  return [
    heading("Funnels", "See where users drop off, then take the list."),
    reportForm(state, project, [which, own, by]),
    panel(draw, "div.stack"),
  ];
}
