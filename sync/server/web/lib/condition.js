// An audience's condition as a tree that the builder edits, and as text. Pure: it touches no element.
//
//   group  { join: "and" | "or", items }
//   rule   { subject, key, operator, values }   a tag or a named audience; `key` only for a `by` tag
//   custom { text }                             whatever no rule can say, kept as it was typed
//
// Writing a tree that was read never changes who is selected.
import { holdsTime } from "./format.js";
import { NAME_CHARACTER, quote, readName, unquote, writeName, writeReference } from "./names.js";

// In a template @ is the subject, # a number, $ a text, * some texts, % a part of a text and ~ a number of days.
const OPERATORS = [
  { label: "is", kinds: ["text"], template: "@ = $" },
  { label: "is not", kinds: ["text"], template: "@ != $" },
  { label: "is one of", kinds: ["text"], template: "@ in ( * )" },
  { label: "contains", kinds: ["text"], template: "@ like %" },
  { label: "is at least", kinds: ["number"], template: "@ >= #", holds: (x, [a]) => x >= a },
  { label: "is more than", kinds: ["number"], template: "@ > #", holds: (x, [a]) => x > a },
  { label: "is at most", kinds: ["number"], template: "@ <= #", holds: (x, [a]) => x <= a },
  { label: "is less than", kinds: ["number"], template: "@ < #", holds: (x, [a]) => x < a },
  {
    label: "is between",
    kinds: ["number"],
    template: "@ between # and #",
    holds: (x, [a, b]) => x >= a && x <= b,
  },
  { label: "equals", kinds: ["number"], template: "@ = #", holds: (x, [a]) => x === a },
  { label: "does not equal", kinds: ["number"], template: "@ != #", holds: (x, [a]) => x !== a },
  { label: "is in the last", kinds: ["time"], template: "@ >= now - ~", holds: (x, [a]) => x >= a },
  { label: "is longer ago than", kinds: ["time"], template: "@ < now - ~", holds: (x, [a]) => x < a },
  { label: "is on or after", kinds: ["time"], template: "@ >= $", holds: (x, [a]) => x >= a },
  { label: "is before", kinds: ["time"], template: "@ < $", holds: (x, [a]) => x < a },
  { label: "has a value", kinds: ["text", "number", "time"], template: "@ is not null", holds: () => true },
  { label: "has no value", kinds: ["text", "number", "time"], template: "@ is null", holds: () => false },
  { label: "is a member", kinds: ["audience"], template: "@" },
  { label: "is not a member", kinds: ["audience"], template: "not @" },
];

const NAME = `\`[^\`]+\`|${NAME_CHARACTER}+(?!${NAME_CHARACTER})`;
const TEXT = "'(?:[^']|'')*'";

// How each kind of value is found in a condition, and goes to and from what its field holds.
const SLOTS = {
  "#": { pattern: "-?(?:\\d*\\.)?\\d+", read: (text) => text, write: (text) => text },
  "~": { pattern: "\\d+d", read: (text) => text.slice(0, -1), write: (text) => `${text}d` },
  $: { pattern: "'(?:[^']|'')+'", read: unquote, write: quote },
  "%": {
    pattern: "'%(?:[^'%_\\\\]|''|\\\\[%_\\\\])+%'",
    read: (literal) => unquote(literal).slice(1, -1).replace(/\\(.)/g, "$1"),
    write: (text) => quote(`%${text.replace(/[%_\\]/g, "\\$&")}%`),
  },
  "*": {
    pattern: `${TEXT}(?:\\s*,\\s*${TEXT})*`,
    read: (literals) => literals.match(new RegExp(TEXT, "g")).map(unquote),
    write: (texts) => texts.map((text) => quote(text)).join(", "),
  },
};

export const slotsOf = (operator) => operator.template.split(" ").filter((word) => word in SLOTS);
export const operatorsFor = (kind) => OPERATORS.filter((operator) => operator.kinds.includes(kind));

/** `subject` is a tag of the catalogue, or a named audience. */
export function kindOf(subject) {
  if (!subject.type) return "audience";
  if (subject.type === "string") return "text";
  return holdsTime(subject) ? "time" : "number";
}

export const reference = ({ subject, key }) => writeReference(subject.name, key);

export function isComplete(item) {
  if (item.items) return item.items.every(isComplete);
  if ("text" in item) return item.text.trim() !== "";
  if (!item.subject || (item.subject.shape === "keyed" && !item.key)) return false;
  return slotsOf(item.operator).every((_, i) => item.values[i]?.length > 0);
}

function writeRule(rule) {
  const values = [...rule.values];
  const word = (part) => (part === "@" ? reference(rule) : (SLOTS[part]?.write(values.shift()) ?? part));
  return rule.operator.template.replace(/[^ ]+| /g, (part, at, all) => {
    const hugsBracket = part === " " && (all[at - 1] === "(" || all[at + 1] === ")");
    return hugsBracket ? "" : word(part);
  });
}

/** Rules that are not complete are left out. */
export function write(item) {
  if (!item.items) return isComplete(item) ? (item.text?.trim() ?? writeRule(item)) : "";
  const parts = item.items.map(write).filter(Boolean);
  const other = item.join === "and" ? "or" : "and";
  const enclose = (part) => (parts.length > 1 && split(part, other).length > 1 ? `(${part})` : part);
  return parts.map(enclose).join(` ${item.join} `);
}

/** Words and brackets outside quotes, each with how deeply it is nested. */
function* landmarks(text) {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/'[^']*'?|"[^"]*"?|`[^`]*`?|[()]|[^\s()\]'"`=<>!,]+/g)) {
    const word = token.toLowerCase();
    if (word === ")" || word === "end") depth--;
    yield { word, index, depth };
    if (word === "(" || word === "case") depth++;
  }
}

function split(text, join) {
  const parts = [];
  let start = 0;
  let isInBetween = false;
  for (const { word, index, depth } of landmarks(text)) {
    if (depth !== 0) continue;
    if (word === "between") isInBetween = true;
    else if (word === "and" && isInBetween) isInBetween = false;
    else if (word === join) {
      parts.push(text.slice(start, index));
      start = index + join.length;
    }
  }
  return [...parts, text.slice(start)].map((part) => part.trim());
}

function isEnclosed(text) {
  const outer = [...landmarks(text)].filter(({ depth }) => depth <= 0);
  return outer.length === 2 && text.startsWith("(") && text.endsWith(")");
}

function patternOf(operator) {
  const part = (word) => {
    if (word === "@") return `(${NAME})(?:\\[(${SLOTS.$.pattern})\\])?`;
    if (word in SLOTS) return `(${SLOTS[word].pattern})`;
    return /^\w+$/.test(word) ? `\\b${word}\\b` : word.replace(/[()]/, "\\$&");
  };
  return new RegExp(`^${operator.template.split(" ").map(part).join("\\s*")}$`, "u");
}

function readRule(text, subjects) {
  for (const operator of OPERATORS) {
    const [, name, key, ...literals] = text.match(patternOf(operator)) ?? [];
    const subject = name && subjects.find((each) => each.name === readName(name));
    if (!subject || !operator.kinds.includes(kindOf(subject)) || (subject.shape === "keyed") !== Boolean(key))
      continue;
    const values = slotsOf(operator).map((slot, i) => SLOTS[slot].read(literals[i]));
    const fitsDateField =
      kindOf(subject) !== "time" || !operator.template.endsWith("$") || /^\d{4}-\d\d-\d\d$/.test(values[0]);
    if (fitsDateField) return { subject, key: key && unquote(key), operator, values };
  }
  return { text };
}

function readItem(text, subjects) {
  for (const join of ["or", "and"]) {
    const parts = split(text, join);
    if (parts.length > 1) return { join, items: parts.map((part) => readItem(part, subjects)) };
  }
  return isEnclosed(text) ? readItem(text.slice(1, -1).trim(), subjects) : readRule(text, subjects);
}

/** Always gives a group. `subjects` are the tags and the named audiences. */
export function read(text, subjects) {
  const whole = text.trim();
  if (!whole) return { join: "and", items: [] };
  // Alone, an audience's name needs no backticks.
  const item = readItem(subjects.some(({ name }) => name === whole) ? writeName(whole) : whole, subjects);
  return item.items ? item : { join: "and", items: [item] };
}

/** Every rule in the tree. */
export const rulesOf = (item) => item.items?.flatMap(rulesOf) ?? (item.subject ? [item] : []);
