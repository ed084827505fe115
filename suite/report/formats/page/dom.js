// Building elements. Strings always become text nodes, so a name is never read as HTML.

const byId = (id) => document.getElementById(id);
const tip = byId("tip");
const DASH = "–";
const fixed = (value) => (value == null ? DASH : value.toFixed(1));
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const extent = (values) => values.reduce(([a, b], v) => [Math.min(a, v), Math.max(b, v)], [Infinity, -Infinity]);
const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);
const show = (id, ...children) => byId(id).replaceChildren(...present(children));

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const h = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const colour = (name) => `color:var(--${name})`;
const notes = (lines) => h("ul", { class: "notes" }, present(lines).map((line) => h("li", {}, line)));

// One of several values. `options` holds [value, label] pairs.
function segments(name, options, chosen, choose) {
  const button = ([value, label]) =>
    h("button", { "aria-pressed": `${value === chosen}`, "data-key": name + label, onclick: () => choose(value) }, label);
  return h("div", { class: "segments", role: "group", "aria-label": name }, options.map(button));
}

// Attributes that show `text()` beside the pointer.
function tooltip(text) {
  return {
    onpointerenter: ({ clientX, clientY, target }) => {
      (target.closest("dialog") ?? document.body).append(tip);
      Object.assign(tip, { textContent: text(), hidden: false });
      tip.style.left = `${Math.max(4, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
      tip.style.top = `${Math.max(4, clientY - tip.offsetHeight - 10)}px`;
    },
    onpointerleave: () => (tip.hidden = true),
  };
}

