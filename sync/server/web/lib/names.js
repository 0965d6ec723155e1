// The names of tags, audiences and fields as the language writes them. Pure: it touches no element.

export const NAME_CHARACTER = "[\\p{L}\\p{N}\\p{M}_.]";
const PLAIN_NAME = new RegExp(`^[\\p{L}_]${NAME_CHARACTER}*$`, "u");

export const quote = (text, mark = "'") => mark + text.replaceAll(mark, mark + mark) + mark;
export const unquote = (literal) => literal.slice(1, -1).replaceAll(literal[0] + literal[0], literal[0]);

/** In backticks if need be: win-back alone would be a subtraction. */
export const writeName = (name) => (PLAIN_NAME.test(name) ? name : quote(name, "`"));
export const readName = (written) => (written.startsWith("`") ? unquote(written) : written);

/** A tag, or with a `key` one value of a `by` tag. */
export const writeReference = (name, key) => writeName(name) + (key ? `[${quote(key)}]` : "");

export function readReference(reference) {
  const [, name, key] = reference.match(/^([^[]*)(?:\[('.*')\])?/s);
  return { name: readName(name), key: key && unquote(key) };
}
