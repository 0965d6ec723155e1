// A group of the audience builder: rules and further groups, of which all or any must hold.
import { h } from "../lib/dom.js";
import { button, closeButton, select } from "../lib/widgets.js";
import { ruleRow } from "./rule.js";

/** `remove` is undefined for the outermost group. */
export function groupBox(group, context, remove) {
  const itemBox = (item) => {
    const box = (item.items ? groupBox : ruleRow)(item, context, () => {
      group.items.splice(group.items.indexOf(item), 1);
      box.remove();
      actions.firstChild.focus();
      context.onchange();
    });
    return box;
  };
  const add = (item) => {
    const box = itemBox(item);
    group.items.push(item);
    actions.before(box);
    box.querySelector(".subject").focus();
    context.onchange();
  };
  const onchange = ({ target }) => {
    group.join = target.value;
    context.onchange();
  };

  const join = select(
    [
      ["and", "all"],
      ["or", "any"],
    ],
    group.join,
    { name: "join", "aria-label": "How rules combine", onchange },
  );
  const actions = h(
    "div.inline",
    null,
    button("quiet", "+ Add a rule", () => add({})),
    button("quiet", "+ Add a group", () => add({ join: group.join === "and" ? "or" : "and", items: [{}] })),
  );
  const title = h(
    "div.inline",
    null,
    remove ? "Match" : "Users who match",
    join,
    "of these",
    remove && closeButton("Remove this group", remove),
  );
  return h("div.group", { role: "group" }, title, group.items.map(itemBox), actions);
}
