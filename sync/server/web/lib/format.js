// Numbers, times and tags as people read them. Times are in the project's zone, not the browser's.
import { readReference } from "./names.js";

const NUMBER = new Intl.NumberFormat("en", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];
export const DAY_SECONDS = 86400;
let wallClock;

export const number = (n) => NUMBER.format(n);
export const compact = (n) => COMPACT.format(n);
export const percent = (part, whole) => (whole ? PERCENT.format(part / whole) : "–");
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const epochSeconds = (iso) => Date.parse(iso) / 1000;

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, each]) => seconds >= each) ?? UNITS.at(-1);
  return plural(Math.round((seconds / size) * 10) / 10, unit);
}

export function useZone(timeZone) {
  wallClock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
}

/** 2026-09-01 08:00 */
export const time = (seconds) => wallClock.format(seconds * 1000);
export const date = (seconds) => time(seconds).slice(0, 10);

// A word with no vowel, such as crm, is taken for an abbreviation.
const words = (name) =>
  sentence(name.replace(/[._]+/g, " ").replace(/\b[b-df-hj-np-tv-xz]{2,}\b/g, (word) => word.toUpperCase()));

// For people, usage.last_order_i is "Last order" in the namespace "Usage".
export const namespaceOf = (name) => words(name.slice(0, name.lastIndexOf(".")));
export const shortLabel = (name) => words(name.slice(name.lastIndexOf(".") + 1, -"_i".length));

/** Also takes one key of a `by` tag. */
export function tagLabel(reference) {
  const { name, key } = readReference(reference);
  return [namespaceOf(name), shortLabel(name), key].filter(Boolean).join(" · ");
}

/** Whether a tag of the catalogue holds epoch seconds. */
export function holdsTime({ name, origin, definition }) {
  if (origin === "measure") return /^(min|max|first|last)\s*\(\s*time\s*\)/i.test(definition);
  return origin === "funnel" && name.endsWith(".at_i");
}

/** `tag` is from the catalogue, and may be undefined. */
export function tagValue(value, tag) {
  if (value === null || value === undefined) return "–";
  if (Array.isArray(value)) return value.map((member) => tagValue(member, tag)).join(", ") || "–";
  if (typeof value === "object") return `${value.key}: ${tagValue(value.value, tag)}`;
  if (typeof value === "string") return value;
  return tag && holdsTime(tag) ? time(Number(value)) : number(value);
}
