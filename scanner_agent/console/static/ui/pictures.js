// Images of pages.

import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { sheet } from "../core/words.js";

export function master(page) {
  return page.captures.find((capture) => capture.master);
}

const versions = new Map();

/** The browser keeps pictures. A version is never used again, since a page may turn while its picture is on the way. */
function versionOf(page) {
  const look = `${page.time} ${page.rotation} ${page.half && `${page.crop} ${page.state === "captured"}`}`;
  if (versions.get(page.id)?.look !== look) versions.set(page.id, { look, name: crypto.randomUUID() });
  return versions.get(page.id).name;
}

function address(op, page, args) {
  const version = `${versionOf(page)}-${args.capture ?? master(page)?.id}`;
  const query = new URLSearchParams({ args: JSON.stringify({ page: page.id, ...args }), v: version });
  return `image/${op}?${query}`;
}

/** A new address makes a new element: the last page must never stand in while the next one loads. */
function image(src, props) {
  const onerror = (event) => (event.target.hidden = true);
  return h("img", { key: `${src} ${station.connections}`, draggable: "false", onerror, ...props, src });
}

export function thumbnail(page, props) {
  return image(address("thumbnail", page, {}), { alt: sheet(page), decoding: "async", ...props });
}

/** `args` are those of the wire's Picture. */
export function picture(page, args, props) {
  return image(address("picture", page, args), { alt: "", ...props });
}
