// Screens are functions from state to a description of elements, and `redraw` brings the document
// into line with that. Elements that stay keep their focus, scroll and loaded images.
// Text only ever becomes a text node or an attribute, so no name can be taken for markup.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();
let draw = null;
let due = false;

/**
 * Describe an element, as in h("p.note", {title: "…"}, "text"). Children that are null or false are
 * left out. Besides attributes there are `key`, `style`, `on…` handlers, and `drawn(element)`.
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props?.class].filter(Boolean).join(" ") || null;
  return { tag, props: { ...props, class: className }, children };
}

export function mount(root, view) {
  draw = () => patchChildren(root, [view()]);
  redraw();
}

/** Every handler is followed by this. Other code calls it after it has changed what is shown. */
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw?.();
  });
}

/** A child with no key is known by its place, which counts the siblings that are left out. */
function keyed(children, path = "") {
  return children.flatMap((child, index) => {
    const place = `${path}/${index}`;
    if (Array.isArray(child)) return keyed(child, place);
    if (child === null || child === undefined || child === false) return [];
    if (!child.tag) return [[place, String(child)]];
    return [[`${child.tag} ${child.props.key ?? place}`, child]];
  });
}

function patchChildren(parent, children) {
  const wanted = new Map(keyed(children));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const { key } = described.get(node);
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(parent, key, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) patchElement(node, child);
    else if (node.data !== child) node.data = child;
  }
}

function create(parent, key, { tag }) {
  let node;
  if (!tag) node = document.createTextNode("");
  else if (tag === "svg" || parent.namespaceURI === SVG) node = document.createElementNS(SVG, tag);
  else node = document.createElement(tag);
  described.set(node, { key, props: {} });
  return node;
}

function patchElement(element, { props, children }) {
  const record = described.get(element);
  const old = record.props;
  record.props = props;
  for (const name of Object.keys({ ...old, ...props })) {
    if (props[name] !== old[name]) setProp(element, name, props[name], old[name]);
  }
  patchChildren(element, children);
  // The user changes these two behind the description's back.
  if ("value" in props && element.value !== String(props.value)) element.value = props.value;
  if ("checked" in props) element.checked = props.checked;
  props.drawn?.(element);
}

function setProp(element, name, value, old) {
  if (name === "key" || name === "drawn") return;
  if (name.startsWith("on")) {
    element.addEventListener(name.slice(2), handle);
  } else if (name === "style") {
    for (const property of Object.keys({ ...old, ...value })) {
      if (value?.[property] !== old?.[property]) element.style.setProperty(property, value?.[property] ?? "");
    }
  } else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value);
  }
}

function handle(event) {
  const result = described.get(event.currentTarget).props[`on${event.type}`]?.(event);
  redraw();
  if (result instanceof Promise) result.finally(redraw);
}
