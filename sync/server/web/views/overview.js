// The first view: how many users there are, what they did lately, the audiences, and whether the sync is well.
import { get } from "../lib/api.js";
import { bars } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { compact, DAY_SECONDS, duration, number, sentence } from "../lib/format.js";
import { link } from "../lib/link.js";
import { card, empty, figure, heading, panel } from "../lib/widgets.js";
import { timeChart } from "./trend.js";

const RECENT_SECONDS = 30 * DAY_SECONDS;

/** No longer than `keep`, since a report refuses a period whose events are gone. */
function recentPeriod(project) {
  const seconds = Math.min(RECENT_SECONDS, project.keep_seconds ?? Infinity);
  const from = seconds % DAY_SECONDS ? `${seconds}s` : `${seconds / DAY_SECONDS}d`;
  return { from, text: `in the last ${duration(seconds)}` };
}

function drawFigures(period, status, recent) {
  const [{ value: events, users }] = recent.rows;
  const age = status.last_success_age_seconds;
  return [
    figure("Users", number(status.users), "with a profile"),
    figure("Active users", number(users), period.text),
    figure("Events", number(events), period.text),
    figure(
      "Last sync",
      age === null ? "Never" : age < 60 ? "Just now" : `${duration(age)} ago`,
      status.healthy ? "all is well" : "needs attention",
    ),
  ];
}

function drawActivity(reply) {
  if (!reply.rows.length) return empty("No recent events", "Trends shows longer periods.");
  return timeChart(reply, { title: "Active users", figure: "users" });
}

function drawAudiences({ audiences }) {
  if (!audiences.length)
    return empty("No saved audiences", "Build one, then copy its condition into tagsync.yaml.");
  const row = ({ name, condition, count, error }) => ({
    label: h("a", { href: link("audience", { q: condition }), title: condition }, name),
    value: count ?? 0,
    text: error && h("span.badge.bad", null, "Has a mistake"),
  });
  return bars(audiences.map(row));
}

function drawHealth(status) {
  const fact = (name, value) => h("div.tag", null, h("dt.muted", null, name), h("dd", null, value));
  const known = (n, format = number) => (n === null ? "Unknown" : format(n));
  return [
    h(
      "p",
      null,
      status.healthy ? h("span.badge.good", null, "Healthy") : h("span.badge.bad", null, "Needs attention"),
    ),
    status.problems.map((problem) => h("p.notice.small", null, sentence(problem))),
    h(
      "dl.stack.tight",
      null,
      fact("Profiles in the index", known(status.index_documents)),
      fact("Waiting to be indexed", known(status.documents_pending)),
      fact("Rejected by the index", known(status.documents_parked)),
      fact(
        "Memory in Redis",
        known(status.redis_bytes, (bytes) => `${compact(bytes / 1e6)} MB`),
      ),
    ),
  ];
}

export function overviewView(state, project) {
  const period = recentPeriod(project);
  const trend = (by, signal) => get("reports/trend", { measure: "count()", by, from: period.from }, signal);
  return [
    heading(
      "Overview",
      `What the users of ${project.name} have been doing.`,
      h("a.button.primary", { href: link("audience") }, "Build an audience"),
    ),
    panel(
      async (signal) =>
        drawFigures(period, ...(await Promise.all([get("status", {}, signal), trend("", signal)]))),
      "div.figures",
    ),
    card(
      "Active users by day",
      h("a.small", { href: link("trend", { measure: "users", from: period.from }) }, "Open in Trends"),
      panel(async (signal) => drawActivity(await trend("date", signal))),
    ),
    h(
      "div.halves",
      null,
      card(
        "Audiences",
        null,
        panel(async (signal) => drawAudiences(await get("audiences", {}, signal))),
      ),
      card(
        "Sync health",
        null,
        panel(async (signal) => drawHealth(await get("status", {}, signal))),
      ),
    ),
  ];
}
