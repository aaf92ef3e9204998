// Builds elements. Strings become text nodes, so nothing that a user wrote can become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, children);
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

export const badge = ([text, tone = ""]) => el("span", { class: `badge ${tone}` }, text);

export const field = (name, control) => el("label", {}, name, control);

export const choice = (attributes, options) =>
  el("select", attributes, options.map(([value, text]) => new Option(text, value)));

// Replaces the children. Lists are flattened, and `condition && child` works.
export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

// The same, but equal nodes are left alone, so a refresh takes away no selection, focus or click.
export function update(node, ...children) {
  const fresh = put(node.cloneNode(), children);
  if (!fresh.isEqualNode(node)) node.replaceChildren(...fresh.childNodes);
}

export const facts = (pairs) =>
  pairs.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);

// Returns a function that shows a list in `parent`. Each id keeps the {node, show, stop} that `make` gave it.
export function keyedList(parent, make) {
  let parts = new Map();
  return (items) => {
    const before = parts;
    parts = new Map(items.map((item) => [item.id, before.get(item.id) ?? make(item)]));
    for (const [id, part] of before) {
      if (parts.has(id)) continue;
      part.node.remove();
      part.stop?.();
    }
    items.forEach((item, place) => {
      const { node, show } = parts.get(item.id);
      show(item);
      if (parent.children[place] !== node) parent.insertBefore(node, parent.children[place] ?? null);
    });
  };
}
