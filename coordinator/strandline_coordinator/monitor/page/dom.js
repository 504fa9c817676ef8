// Everything reaches the page through these, as text. No markup is ever built from strings.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that selections survive and screen readers stay quiet. */
export function setText(target, text, className) {
  if (target.textContent !== text) target.textContent = text;
  if (className !== undefined) target.className = className;
}
