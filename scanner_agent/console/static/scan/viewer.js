// The page, large. After a rescan, its captures side by side; if it has a twin, that beside it.

import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { settings, sheet, sheetInText } from "../core/words.js";
import { pageById } from "../pages/batch.js";
import { cropFrame } from "../pages/crop.js";
import { chooseMaster } from "../pages/edits.js";
import { button, chip } from "../ui/controls.js";
import { master, picture, thumbnail } from "../ui/pictures.js";
import { lens, pointerHandlers } from "./loupe.js";
import { marks } from "./marks.js";
import { watchedImage } from "./seen.js";

const MOST_CAPTURES = 3;

export function viewer(page) {
  const twin = page.state !== "discarded" && pageById(page.twin);
  if (twin) return withTwin(page, twin);
  const latest = page.captures.slice(1 - MOST_CAPTURES);
  const shown = page.captures.filter(
    (capture) => page.captures.length <= MOST_CAPTURES || capture.master || latest.includes(capture),
  );
  return h(
    "div.viewer",
    null,
    shown.map((capture) => figure(page, capture, captureCaption(page, capture))),
  );
}

/** The loupe shows the same place on both. */
function withTwin(page, twin) {
  const caption = (title, one) =>
    h("figcaption", null, h("span", null, h("strong", null, `${title} `), settings(master(one))));
  return h(
    "div.viewer",
    null,
    figure(twin, master(twin), caption(`Its twin: ${sheetInText(twin)}`, twin), false),
    figure(page, master(page), caption(sheet(page), page)),
  );
}

export function pictureSize() {
  return Math.min(4096, 400 * Math.ceil((innerHeight * devicePixelRatio * 1.5) / 400));
}

function figure(page, capture, caption, isAsked = true) {
  const extents = page.rotation % 180 ? [capture.height, capture.width] : [capture.width, capture.height];
  const size = pictureSize();
  return h(
    "figure",
    { key: capture.id },
    h(
      "div.glass",
      null,
      h(
        "div.paper",
        { style: { "--ratio": extents[0] / extents[1] }, ...pointerHandlers },
        thumbnail(page, { ...(isAsked && watchedImage(page)), style: page.half ? placeOfHalf(capture) : {} }),
        !capture.pruned && picture(page, { capture: capture.id, size }),
        cropFrame(capture.crop),
        marks(capture),
        lens(page, capture, extents),
      ),
    ),
    caption,
  );
}

/** The thumbnail of a half shows that half alone. */
function placeOfHalf({ crop: [left, top, right, bottom] }) {
  const share = (value) => `${100 * value}%`;
  return { left: share(left), top: share(top), width: share(right - left), height: share(bottom - top) };
}

function captureCaption(page, capture) {
  const several = page.captures.length > 1;
  const title = capture === page.captures[0] ? "First scan" : "Rescan";
  return (
    (several || capture.notes.length > 0) &&
    h(
      "figcaption",
      null,
      h("span", null, several && h("strong", null, `${title} `), settings(capture)),
      several && capture.master && chip("Master", "good"),
      !capture.master &&
        button({ label: "Make master", run: () => chooseMaster(page, capture) }, "small quiet"),
      capture.notes.map((note) => h("small", null, note)),
    )
  );
}
