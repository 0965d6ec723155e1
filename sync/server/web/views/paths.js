// Paths: the commonest routes through sessions.
import { get } from "../lib/api.js";
import { MAX_SERIES, track } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { card, heading, notes, panel, table } from "../lib/widgets.js";
import { choice, eventField, nothingHappened, reportForm } from "./report.js";

function drawRoutes(reply) {
  if (!reply.rows.length) return nothingHappened();
  const names = [...new Set(reply.rows.flatMap((row) => row.path))];
  const step = (name, i) => [
    i > 0 && h("span.muted", null, "→"),
    h(`span.stop.series-${names.indexOf(name) % MAX_SERIES}`, null, name),
  ];
  const columns = [
    { title: "Route", cell: (row) => h("div.inline.route", null, row.path.map(step)) },
    {
      title: "Share of sessions",
      cell: (row) => h("div.share", null, track(row.sessions, reply.rows[0].sessions), percent(row.share, 1)),
    },
    { title: "Sessions", cell: (row) => number(row.sessions), isNumber: true },
    { title: "Users", cell: (row) => number(row.users), isNumber: true },
  ];
  return [notes(reply), table(columns, reply.rows)];
}

export function pathsView(linked, project) {
  const state = { depth: "5", ...linked };
  const { depth, from, audience } = state;
  const request = {
    [state.way === "end" ? "end" : "start"]: state.event,
    depth,
    collapse: !state.repeats,
    from,
    audience,
  };
  const fields = [
    choice(state, "way", "Routes that", [
      ["", "Start with"],
      ["end", "Lead to"],
    ]),
    eventField(state, "event", "Event", project),
    choice(state, "depth", "Most steps", ["2", "3", "4", "5", "6", "8", "10"]),
    choice(state, "repeats", "A repeated step", [
      ["", "Counts once"],
      ["each", "Counts each time"],
    ]),
  ];
  const [way, event] = fields.map((box) => box.lastChild);
  way.addEventListener("change", () => (event.required = way.value === "end"));
  const routes = panel(async (signal) => drawRoutes(await get("reports/paths", request, signal)));
  return [
    heading("Paths", "See the routes that users take through a session."),
    reportForm(state, project, fields),
    card("Commonest routes", null, routes),
  ];
}
