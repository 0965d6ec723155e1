// A view's whole state is in the address, as #/view?name=value, so that every view has a link.

export function link(view, state = {}) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value)).toString();
  return `#/${view}${query && "?"}${query}`;
}

export function currentLink() {
  const [, view, query] = location.hash.match(/^(?:#\/?)?([^?]*)\??(.*)$/s);
  return { view, state: Object.fromEntries(new URLSearchParams(query)) };
}

/** Records changes that the view has drawn by itself, without a new step in the browser's history. */
export function remember(changes) {
  const { view, state } = currentLink();
  history.replaceState(null, "", link(view, { ...state, ...changes }));
}
