// One row of the audience builder: a tag, an operator and values, with what the data suggests beneath them.
import { get } from "../lib/api.js";
import { histogram } from "../lib/charts.js";
import { isComplete, kindOf, operatorsFor, reference, slotsOf } from "../lib/condition.js";
import { fill, h } from "../lib/dom.js";
import { compact, date, DAY_SECONDS, epochSeconds, number } from "../lib/format.js";
import { button, closeButton, select, suggest, tagChoices } from "../lib/widgets.js";

const CUSTOM = "(custom)";
const MAX_CHIPS = 8;
const HISTOGRAM_BUCKETS = 40;

/** Asks once for each tag while the view is open. Suggestions are an aid, so a failure only leaves them out. */
function breakdownOf(tag, kind, { breakdowns }) {
  if (!breakdowns.has(tag)) {
    const buckets = kind === "values" ? 100 : HISTOGRAM_BUCKETS;
    breakdowns.set(
      tag,
      get("audience/breakdown", { by: tag, kind, buckets }).then(
        (reply) => reply.buckets,
        () => [],
      ),
    );
  }
  return breakdowns.get(tag);
}

/** The rule's values on the scale of its tag. */
function boundsOf(rule, project) {
  const bound = (slot, i) => {
    if (slot === "~") return epochSeconds(project.clock) - rule.values[i] * DAY_SECONDS;
    return slot === "$" ? epochSeconds(rule.values[i]) : Number(rule.values[i]);
  };
  return slotsOf(rule.operator).map(bound);
}

function rangeAid(rule, buckets, project) {
  const text = kindOf(rule.subject) === "time" ? date : number;
  const bounds = boundsOf(rule, project);
  const bars = buckets.map(({ from, below, count }) => {
    const isOneValue = below === null || (rule.subject.type === "integer" && below - from <= 1);
    const middle = isOneValue ? Number(from) : (Number(from) + Number(below)) / 2;
    const label = isOneValue ? text(Number(from)) : `${text(Number(from))} to under ${text(Number(below))}`;
    return { label, count, isChosen: isComplete(rule) && rule.operator.holds(middle, bounds) };
  });
  const last = buckets.at(-1);
  return histogram(
    bars,
    [buckets[0].from, last.below ?? last.from].map((end) => text(Number(end))),
  );
}

function valuesAid(rule, buckets, changed) {
  const [slot] = slotsOf(rule.operator);
  const chosen = [rule.values[0] ?? []].flat();
  const common = buckets.slice(0, MAX_CHIPS);
  const typed =
    slot === "*" ? chosen.filter((value) => !common.some((bucket) => bucket.value === value)) : [];
  const chip = ({ value, count }) => {
    const isChosen = chosen.includes(value);
    const toggled = isChosen ? chosen.filter((each) => each !== value) : [...chosen, value];
    const choose = () => changed({ values: [slot === "*" ? toggled : value] });
    const label = [value, count && h("span.muted", null, compact(count))];
    return button("chip", label, choose, { "aria-pressed": String(isChosen), name: `choice ${value}` });
  };
  return slot && h("div.inline", null, [...common, ...typed.map((value) => ({ value }))].map(chip));
}

function valueField(rule, slot, index, edited, changed) {
  if (slot === "*") {
    const add = ({ target }) =>
      target.value && changed({ values: [[...new Set([...(rule.values[0] ?? []), target.value])]] });
    return h("input", {
      name: "value",
      "aria-label": "Add a value",
      placeholder: "Add a value",
      onchange: add,
    });
  }
  const isDate = slot === "$" && kindOf(rule.subject) === "time";
  const type = { "#": "number", "~": "number" }[slot] ?? (isDate ? "date" : "text");
  const oninput = ({ target }) => {
    rule.values[index] = target.value;
    edited();
  };
  const input = h("input", {
    type,
    step: "any",
    name: "value",
    "aria-label": "Value",
    placeholder: "Value",
    value: rule.values[index],
    oninput,
  });
  return [index > 0 && "and", input, slot === "~" && "days"];
}

/** `context` has project, tags, subjects, breakdowns and onchange. */
export function ruleRow(item, context, remove) {
  const row = h("div.rule");
  const aid = h("div.aid.stack");

  // A redraw replaces the fields, so the one that had the focus is found again by its name.
  const changed = (changes) => {
    const focused = row.contains(document.activeElement) && document.activeElement.name;
    Object.assign(item, changes);
    const refocus = () =>
      document.activeElement === document.body &&
      row.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus();
    draw().then(refocus);
    refocus();
    context.onchange();
  };
  const edited = () => {
    drawAid();
    context.onchange();
  };

  async function drawAid() {
    const kind = item.subject && kindOf(item.subject);
    if (!kind || kind === "audience" || (item.subject.shape === "keyed" && !item.key)) return fill(aid);
    const tag = reference(item);
    const buckets = await breakdownOf(tag, kind === "text" ? "values" : "histogram", context);
    if (!item.subject || tag !== reference(item)) return aid;
    if (kind !== "text") return fill(aid, buckets.length > 0 && rangeAid(item, buckets, context.project));
    const input = row.querySelector("[name=value]");
    return fill(
      aid,
      valuesAid(item, buckets, changed),
      input &&
        suggest(
          input,
          buckets.map(({ value }) => value),
        ),
    );
  }

  function draw() {
    const fields =
      "text" in item
        ? customField(item, context)
        : item.subject && ruleFields(item, context, edited, changed);
    fill(
      row,
      h(
        "div.rule-fields",
        null,
        subjectField(item, context, changed),
        fields,
        closeButton("Remove this rule", remove),
      ),
      aid,
    );
    return drawAid();
  }

  draw();
  return row;
}

function subjectField(item, { project, tags, subjects }, changed) {
  const choices = [
    ["", "Choose a tag…"],
    ...tagChoices(tags),
    ...(project.audiences.length
      ? [{ group: "Audiences", choices: project.audiences.map(({ name }) => name) }]
      : []),
    [CUSTOM, "Custom condition"],
  ];
  const onchange = ({ target }) => {
    const subject = subjects.find(({ name }) => name === target.value);
    delete item.text;
    const operator = subject && operatorsFor(kindOf(subject))[0];
    changed({ subject, operator, key: "", values: [], ...(target.value === CUSTOM && { text: "" }) });
  };
  const chosen = "text" in item ? CUSTOM : item.subject?.name;
  return select(choices, chosen, {
    class: "subject",
    name: "subject",
    "aria-label": "Tag",
    title: item.subject?.definition,
    onchange,
  });
}

function customField(item, context) {
  const oninput = ({ target }) => {
    item.text = target.value;
    context.onchange();
  };
  return h("input", { name: "text", "aria-label": "Custom condition", value: item.text, oninput });
}

function keyField(rule, context, edited) {
  const onchange = ({ target }) => {
    rule.key = target.value;
    edited();
  };
  const input = h("input", {
    name: "key",
    "aria-label": "For which key",
    placeholder: "For…",
    value: rule.key,
    onchange,
  });
  breakdownOf(rule.subject.name, "values", context).then((keys) =>
    input.after(
      suggest(
        input,
        keys.map(({ value }) => value),
      ),
    ),
  );
  return input;
}

function ruleFields(rule, context, edited, changed) {
  const operators = operatorsFor(kindOf(rule.subject));
  const onchange = ({ target }) => {
    const operator = operators[target.selectedIndex];
    const before = slotsOf(rule.operator);
    changed({
      operator,
      values: slotsOf(operator).map((slot, i) => (slot === before[i] ? rule.values[i] : undefined)),
    });
  };
  const attributes = { class: "operator", name: "operator", "aria-label": "Operator", onchange };
  return [
    rule.subject.shape === "keyed" && keyField(rule, context, edited),
    select(
      operators.map(({ label }) => label),
      rule.operator.label,
      attributes,
    ),
    slotsOf(rule.operator).map((slot, i) => valueField(rule, slot, i, edited, changed)),
  ];
}
