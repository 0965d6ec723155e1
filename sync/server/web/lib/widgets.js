// The parts that views are made of.
import { download } from "./api.js";
import { fill, h } from "./dom.js";
import { namespaceOf, sentence, tagLabel } from "./format.js";
import { link } from "./link.js";

export const heading = (title, subtitle, ...actions) =>
  h("div.heading", null, h("div", null, h("h1", null, title), h("p.muted", null, subtitle)), actions);

export const card = (title, actions, ...content) =>
  h("section.card", { "aria-label": title }, h("header", null, h("h2", null, title), actions), content);

export const figure = (label, value, detail) =>
  h(
    "div.card",
    null,
    h("p.muted", null, label),
    h("p.figure", null, value),
    h("p.small.muted", null, detail),
  );

export const empty = (title, advice) => h("div.empty", null, h("strong", null, title), h("p", null, advice));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);
export const notes = (reply) => reply.notes?.map((note) => h("p.notice.small", null, sentence(note)));
export const userLink = (id) => h("a", { href: link("user", { id }) }, id);

/** `kind` is "primary", "quiet" and so on, or "" for a plain one. */
export const button = (kind, label, onclick, attributes) =>
  h(kind ? `button.${kind}` : "button", { type: "button", onclick, ...attributes }, label);

export const closeButton = (label, onclick) =>
  button("quiet.remove", "×", onclick, { "aria-label": label, title: label });

/** A choice is a text, [value, label], or { group, choices }. */
export function select(choices, chosen, attributes) {
  const option = (choice) => {
    if (choice.group) return h("optgroup", { label: choice.group }, choice.choices.map(option));
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value, selected: value === chosen }, label);
  };
  return h("select", attributes, choices.map(option));
}

/** Choices for a `select`: tags under their namespaces. */
export function tagChoices(tags) {
  const groups = Map.groupBy(
    tags.map(({ name }) => [name, tagLabel(name)]),
    ([name]) => namespaceOf(name),
  );
  return [...groups].map(([group, choices]) => ({ group, choices }));
}

let lastListId = 0;

/** Offers texts under an input. Returns the list, which must be put in the page. */
export function suggest(input, texts) {
  const id = `suggestions-${++lastListId}`;
  input.setAttribute("list", id);
  return h(
    "datalist",
    { id },
    texts.map((value) => h("option", { value })),
  );
}

/** A column is { title, cell(row), isNumber }. */
export function table(columns, rows) {
  const cell = (name, column, content) => h(name, { class: column.isNumber && "number" }, content);
  const head = h(
    "tr",
    null,
    columns.map((column) => cell("th", column, column.title)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      null,
      columns.map((column) => cell("td", column, column.cell(row))),
    ),
  );
  return h("div.scroll", null, h("table", null, h("thead", null, head), h("tbody", null, body)));
}

export function failure(error, retry) {
  const mayPass = !error.status || error.status >= 409;
  return h(
    "div.notice.bad",
    { role: "alert" },
    h("strong", null, sentence(error.message)),
    [error.cause, error.hint].filter(Boolean).map((line) => h("p", null, sentence(line))),
    retry && mayPass && button("", "Try again", retry),
  );
}

/** A box that shows what `draw(signal)` resolves to, or its failure. Only the latest load is ever shown. */
export function panel(draw, selector = "div.stack.tight") {
  const element = h(selector);
  let latest;
  element.load = async () => {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const leave = () => latest.abort();
    window.addEventListener("hashchange", leave);
    element.setAttribute("aria-busy", "true");
    const content = await draw(signal).catch((error) => failure(error, element.load));
    window.removeEventListener("hashchange", leave);
    if (signal.aborted) return;
    fill(element, content).removeAttribute("aria-busy");
  };
  element.load();
  return element;
}

/** `request()` gives the arguments of api.download at the time of the click. */
export function downloadButton(kind, label, request) {
  const outcome = h("div", { hidden: true });
  const start = button(kind, label, async () => {
    if (start.ariaBusy) return;
    Object.assign(start, { ariaBusy: "true", textContent: "Preparing the file…" });
    const problem = await download(...request()).catch(failure);
    fill(outcome, problem).hidden = !problem;
    Object.assign(start, { ariaBusy: null, textContent: label });
  });
  return Object.assign(h("div.stack.tight", null, start, outcome), { button: start });
}

export function showDialog(title, content, onclosed) {
  const header = h(
    "header",
    null,
    h("h2", null, title),
    closeButton("Close", () => dialog.close()),
  );
  const onclose = () => {
    if (dialog.isConnected) onclosed();
    dialog.remove();
  };
  const dialog = h("dialog", { "aria-label": title, onclose }, h("div.stack", null, header, content));
  document.querySelector("main").append(dialog);
  dialog.showModal();
}
