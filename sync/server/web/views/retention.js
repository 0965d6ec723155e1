// Retention: the cohort triangle as a heat map.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, percent, sentence } from "../lib/format.js";
import { button, card, heading, notes, panel } from "../lib/widgets.js";
import { choice, eventField, nothingHappened, reportForm, usersOpener } from "./report.js";

const PERIODS = 12;
const HOT = 0.75; // from this strength on, light text reads better than dark

function drawTriangle(reply, request) {
  if (!reply.rows.length) return nothingHappened();
  const cohorts = [...Map.groupBy(reply.rows, (row) => row.cohort).values()];
  const unit = sentence(reply.every);
  // The first period is nearly always everyone, and would leave the rest too pale to compare.
  const strongest = reply.rows.reduce((most, row) => (row.period ? Math.max(most, row.rate) : most), 0.01);

  const cell = ({ cohort, period, users, cohort_users: size, rate, unfinished }) => {
    const heat = Math.min(rate / strongest, 1) * (period ? 0.85 : 1);
    const title = `Cohort of ${cohort}, back in ${reply.every} ${period}`;
    const open = usersOpener("retention", request, { cohort, period }, title, users);
    const label = `${title}: ${number(users)} of ${number(size)}${unfinished ? ", so far" : ""}`;
    const classes = [heat > HOT && "hot", unfinished && "unfinished"].filter(Boolean).join(" ");
    return h(
      "td.cell",
      null,
      button("", percent(users, size), open, {
        class: classes,
        style: { "--heat": `${100 * heat}%` },
        title: label,
        "aria-label": label,
      }),
    );
  };
  const line = (rows) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, rows[0].cohort),
      h("td.number", null, number(rows[0].cohort_users)),
      rows.map(cell),
    );
  const head = h(
    "tr",
    null,
    h("th", null, "Cohort"),
    h("th.number", null, "Users"),
    cohorts[0].map(({ period }) => h("th", null, `${unit} ${period}`)),
  );
  return [
    notes(reply),
    h("div.scroll", null, h("table.heat", null, h("thead", null, head), h("tbody", null, cohorts.map(line)))),
    h(
      "p.small.muted",
      null,
      `A cohort is the users who started in one ${reply.every}. A dashed cell's ${reply.every} is not over yet.`,
    ),
  ];
}

export function retentionView(linked, project) {
  const state = { every: "week", ...linked };
  const { start, every, from, audience } = state;
  const request = {
    start,
    return: state.return,
    every,
    "or-after": state.after,
    from,
    audience,
    periods: PERIODS,
  };
  const fields = [
    eventField(state, "start", "Start with", project),
    eventField(state, "return", "Come back to", project),
    choice(state, "every", "Every", ["day", "week", "month"]),
    choice(state, "after", "Count a return", [
      ["", "In that period"],
      ["true", "Then or later"],
    ]),
  ];
  const triangle = panel(async (signal) =>
    drawTriangle(await get("reports/retention", request, signal), request),
  );
  return [
    heading("Retention", "See who comes back, and for how long."),
    reportForm(state, project, fields),
    card("Users who came back", h("span.small.muted", null, "Choose a cell to see its users"), triangle),
  ];
}
