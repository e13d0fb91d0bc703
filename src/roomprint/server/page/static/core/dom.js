// Building and updating elements. Strings only ever become text nodes, so a name can never be markup.

const handlers = new WeakMap();
const keys = new WeakMap();
const SVG_TAGS = new Set(["svg", "path"]);
const USERS_OWN = new Set(["open", "aria-busy"]); // attributes that an update leaves alone
let clickHasActed = false;

// Once a click has set work going, the rest of its double click is dropped: by then something else may lie there.
addEventListener(
  "click",
  (event) => {
    if (event.detail <= 1) clickHasActed = false;
    if (!clickHasActed) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/** h("a.button", {href, onclick, key}, ...children). Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  const own = {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) own[name.slice(2)] = value;
    else if (name === "key") keys.set(element, value);
    else if (value != null && (value !== false || name.startsWith("aria-"))) setAttribute(element, name, value);
  }
  listen(element, own);
  element.append(...present(children));
  return element;
}

/** Make `parent` hold these children, reusing its elements so that focus, scrolling and typed text survive. */
export function update(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = present(children).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = spare.get(identity(fresh))?.shift();
    return old ? morph(old, fresh) : fresh;
  });
  for (const unused of spare.values()) for (const node of unused) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function formValues(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
}

function morph(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !USERS_OWN.has(name)) old.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames()) {
    const value = fresh.getAttribute(name);
    if (old.getAttribute(name) !== value && !USERS_OWN.has(name)) setAttribute(old, name, value);
  }
  listen(old, handlers.get(fresh));
  update(old, ...fresh.childNodes);
  return old;
}

function identity(node) {
  return `${node.nodeName} ${keys.get(node) ?? node.className?.baseVal ?? node.className}`;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

function setAttribute(element, name, value) {
  // The security policy forbids the style attribute, but not the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

function listen(element, own) {
  handlers.set(element, own);
  for (const type in own) element.addEventListener(type, dispatch);
}

/** An element is busy, and deaf to a second click, while its handler's promise is pending. */
async function dispatch(event) {
  const element = event.currentTarget;
  if (event.type === "submit") event.preventDefault();
  if (element.hasAttribute("aria-busy")) return;
  const work = handlers.get(element)[event.type]?.(event);
  if (work instanceof Promise) {
    clickHasActed = true;
    element.setAttribute("aria-busy", "true");
    await work.finally(() => element.removeAttribute("aria-busy"));
  }
}
