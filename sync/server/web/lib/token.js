// The read token. It is kept for this tab alone, and never enters a link.
import { h } from "./dom.js";

const KEY = "tagsync-token";
let asking = null;

export const savedToken = () => sessionStorage.getItem(KEY);

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

function showDialog(done) {
  const input = h("input", { type: "password", name: "token", required: true, pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(KEY, input.value.trim());
    dialog.remove();
    done();
  };
  const form = h(
    "form.stack",
    { onsubmit },
    h("h1", null, "Enter the access token"),
    h("p.muted", null, "Profiles are personal data. Whoever runs this server can give you its read token."),
    savedToken() && h("p.notice.bad", { role: "alert" }, "That token was not accepted."),
    h("label.field", null, h("span", null, "Read token"), input),
    h("button.primary", null, "Continue"),
  );
  // There is nothing to go back to, so Escape does not dismiss it.
  const dialog = h(
    "dialog",
    { "aria-label": "Access token", onclose: () => dialog.isConnected && dialog.showModal() },
    form,
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Requests that are refused at the same time share one question. */
export function askForToken() {
  asking ??= new Promise(showDialog).finally(() => (asking = null));
  return asking;
}
