// Makes elements. Text only ever becomes text nodes, so no value can turn into markup.

/** Attributes named on* are listeners; `style` is an object; null, undefined and false are left out. */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces the children. Lists are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => (child ?? false) !== false));
  return element;
}

/** h("p.small.muted", { title: "…" }, "text") */
export function h(selector, attributes, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = dress(document.createElement(name), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(name, attributes, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function debounce(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
