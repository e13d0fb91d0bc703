// The small parts that views are made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";

/** `style` is any of "primary", "danger", "quiet" and "small", joined by dots. */
export function button(label, onclick, style = "", more) {
  return h(`button.button.${style}`, { type: "button", onclick, ...more }, label);
}

export function iconButton(name, label, onclick, more) {
  return button(icon(name), onclick, "quiet.square", { "aria-label": label, title: label, ...more });
}

export function linkButton(label, href, style) {
  return h(`a.button.${style}`, { href }, label);
}

export function heading(title, text, ...actions) {
  return h("div.heading", h("div", h("h1", title), text && h("p.muted", text)), h("div.actions", actions));
}

export function card(title, ...content) {
  const [name, ...actions] = [title].flat();
  return h("section.card", { key: name }, h("header", h("h2", name), h("div.actions", actions)), content);
}

export function empty(iconName, title, text, ...actions) {
  return h("div.empty", icon(iconName), h("h2", title), h("p.muted", text), h("div.actions", actions));
}

export function callout(tone, ...content) {
  return h(`div.callout.${tone}`, icon(tone === "good" ? "check" : "warning"), h("div", content));
}

export function waiting(text) {
  return h("p.waiting", h("span.pulse"), text);
}

export function rows(items, render) {
  return h("ul.rows", items.map(render));
}

export function row(key, title, detail, ...actions) {
  return h("li.row", { key }, h("div.grow", h("div.title", title), h("div.muted", detail)), h("div.actions", actions));
}

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small.muted", hint));
}

export function textInput(name, more) {
  const notBlank = more?.required !== false && { pattern: ".*\\S.*", title: "Type more than spaces." };
  return h("input", { name, required: true, maxlength: 200, autocomplete: "off", ...notBlank, ...more });
}

export function numberInput(name, more) {
  return h("input", { name, type: "number", step: "any", required: true, ...more });
}

export function searchInput(placeholder, oninput) {
  return h("input", { type: "search", placeholder, "aria-label": placeholder, oninput });
}

/** A field for a new room or a known one. */
export function roomField(site, name, label, more) {
  const list = `rooms-for-${name}`;
  const known = site.roomNames().map((value) => h("option", { value }));
  return [field(label, textInput(name, { list, ...more })), h("datalist", { id: list }, known)];
}

export function checkbox(name, label, checked) {
  return h("label.checkbox", h("input", { type: "checkbox", name, checked }), label);
}

/** `options` are [value, label] pairs. */
export function select(options, chosen, more) {
  const option = ([value, label]) => h("option", { key: value, value, selected: value === chosen }, label);
  return h("select", more ?? {}, options.map(option));
}

export function segments(label, options, chosen, choose) {
  const one = ([value, text]) =>
    h("button", { key: value, type: "button", "aria-pressed": value === chosen, onclick: () => choose(value) }, text);
  return h("div.segments", { role: "group", "aria-label": label }, options.map(one));
}

export function meter(share, label) {
  const value = Math.round(100 * Math.min(share, 1));
  const facts = { role: "progressbar", "aria-label": label, "aria-valuenow": value };
  return h("div.meter", facts, h("div", { style: `width: ${value}%` }));
}

/** A device's dot. Its shape tells the look, and its colour the device. */
export function dot(look, colour = 0) {
  return h("span.dot", { "data-look": look, "data-colour": colour, "aria-hidden": true });
}

export function copyable(label, value) {
  async function copy(event) {
    getSelection().selectAllChildren(event.currentTarget.previousSibling);
    // The newer clipboard interface does not exist on plain HTTP, which home servers use.
    if (document.execCommand("copy")) notify("Copied.");
  }
  const content = [h("code", value), iconButton("copy", `Copy ${label.toLowerCase()}`, copy)];
  return h("div.field", h("span", label), h("div.copyable", content));
}

/** A button that opens the file chooser. */
export function fileButton(label, accept, use, style) {
  async function onchange({ target }) {
    const [file] = target.files;
    try {
      if (file) await use(file);
    } finally {
      target.value = "";
    }
  }
  const input = h("input.unseen", { type: "file", accept, onchange });
  return h(`label.button.${style}`, label, input);
}

/** A long list, shown a page at a time. */
export class Pager {
  #shown;
  #redraw;

  constructor(size, redraw) {
    this.#shown = this.size = size;
    this.#redraw = redraw;
  }

  list(items, render) {
    const more = () => {
      this.#shown += 4 * this.size;
      this.#redraw();
    };
    const hidden = items.length - this.#shown;
    return [
      rows(items.slice(0, this.#shown), render),
      hidden > 0 && button(`Show more (${hidden.toLocaleString()} left)`, more, "quiet.small"),
    ];
  }
}
