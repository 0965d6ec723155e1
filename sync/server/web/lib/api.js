// Calls the REST API. Addresses are relative, so the page also works under a proxy's prefix.
import { askForToken, savedToken } from "./token.js";

class ApiError extends Error {
  constructor(status, { message, cause, hint, position }) {
    super(message);
    Object.assign(this, { status, cause, hint, position });
  }
}

/** Keeps the digits of integers that a double would round. */
function exactly(key, value, context) {
  const isRounded =
    Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? BigInt(context.source) : value;
}

/** Empty parameters are left out, except `group`, where empty names the group that has no value. */
async function send(path, parameters, signal) {
  const given = Object.entries(parameters).filter(
    ([name, value]) => (value ?? "") !== "" || name === "group",
  );
  const token = savedToken();
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal,
  }).catch(() => {
    throw new ApiError(0, {
      message: "The server cannot be reached",
      hint: "Check that tagsync serve is running.",
    });
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (token === savedToken()) await askForToken();
    return send(path, parameters, signal);
  }
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error ?? { message: `The server answered ${response.status}` });
}

export async function get(path, parameters = {}, signal = undefined) {
  return JSON.parse(await (await send(path, parameters, signal)).text(), exactly);
}

export async function getLines(path, parameters, signal) {
  const lines = (await (await send(path, parameters, signal)).text()).split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line, exactly));
}

/** The file is saved only once all of it has arrived. */
export async function download(path, parameters, fileName) {
  const blob = await (await send(path, parameters)).blob().catch(() => {
    throw new ApiError(0, { message: "The download broke off, so nothing was saved", hint: "Try again." });
  });
  const anchor = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: fileName,
  });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

export const userPath = (id) => `users/${encodeURIComponent(id)}`;
