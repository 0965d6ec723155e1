// The frame: navigation, and drawing the view that the address names.
import { audienceView } from "../views/audience.js";
import { funnelView } from "../views/funnel.js";
import { overviewView } from "../views/overview.js";
import { pathsView } from "../views/paths.js";
import { retentionView } from "../views/retention.js";
import { trendView } from "../views/trend.js";
import { userView } from "../views/user.js";
import { get } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { epochSeconds, time, useZone } from "./format.js";
import { currentLink, link } from "./link.js";
import { forgetToken, savedToken } from "./token.js";
import { button, empty, failure, heading } from "./widgets.js";

// `draw(state, project)` gives the view's elements. An icon is a path in a box of 20 by 20.
const VIEWS = [
  {
    name: "",
    title: "Overview",
    draw: overviewView,
    icon: "M3 3h5v7H3zM12 3h5v4h-5zM3 14h5v3H3zM12 11h5v6h-5z",
  },
  {
    name: "audience",
    title: "Audiences",
    draw: audienceView,
    icon: "M2 10a5 5 0 1 0 10 0a5 5 0 1 0-10 0M8 10a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  },
  {
    name: "user",
    title: "Users",
    draw: userView,
    icon: "M7 6a3 3 0 1 0 6 0a3 3 0 1 0-6 0M4 17a6 5 0 0 1 12 0",
  },
  { name: "funnel", title: "Funnels", draw: funnelView, icon: "M3 4h14l-5 6v5l-4 2v-7z" },
  { name: "retention", title: "Retention", draw: retentionView, icon: "M3 3h14v5H3zM3 8h9v5H3zM3 13h4v4H3z" },
  { name: "paths", title: "Paths", draw: pathsView, icon: "M2 10h5c4 0 3-6 7-6h4M7 10c4 0 3 6 7 6h4" },
  { name: "trend", title: "Trends", draw: trendView, icon: "M2 15l5-6l4 3l7-8M13 4h5v5" },
];

const main = document.querySelector("main");
let latestVisit = 0;

function drawNavigation(current) {
  document
    .querySelectorAll("nav a")
    .forEach((anchor, i) => (anchor.ariaCurrent = VIEWS[i] === current ? "page" : null));
  document.title = `${current?.title ?? "Not found"} · tagsync`;
}

function drawFooter(project) {
  fill(
    document.querySelector("#sidebar footer"),
    h("strong", null, project.name),
    h("span", null, `As of ${time(epochSeconds(project.clock))}`),
    h("span", null, `Times in ${project.timezone}`),
    savedToken() && button("", "Forget the token", forgetToken),
  );
}

async function drawView(view, state) {
  if (!view) return empty("There is no such view", "Choose one from the menu.");
  try {
    const project = await get("project");
    useZone(project.timezone);
    drawFooter(project);
    return await view.draw(state, project);
  } catch (error) {
    return [heading(view.title), failure(error, visit)];
  }
}

async function visit() {
  const { view: name, state } = currentLink();
  const view = VIEWS.find((each) => each.name === name);
  const thisVisit = ++latestVisit;
  drawNavigation(view);
  main.ariaBusy = "true";
  const content = await drawView(view, state);
  if (thisVisit !== latestVisit) return;
  fill(main, content).ariaBusy = null;
  scrollTo(0, 0);
  if (thisVisit > 1) (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

const navigationLink = ({ name, title, icon }) =>
  h(
    "a",
    { href: link(name) },
    svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: icon })),
    title,
  );

fill(document.querySelector("nav"), VIEWS.map(navigationLink));
document.querySelector("#skip").onclick = () => main.focus();
window.addEventListener("hashchange", visit);
visit();
