// @ts-check
// A page's crop: how it is drawn over a capture, and the dialog in which the operator drags it.

import { act, attempt, perform } from "../core/act.js";
import { h } from "../core/dom.js";
import { sheetInText } from "../core/words.js";
import { button, field, select } from "../ui/controls.js";
import { closeDialog, openDialog } from "../ui/dialog.js";
import { master, picture } from "../ui/pictures.js";

/** @typedef {[number, number, number, number]} Box Left, top, right and bottom, as shares. */

const SIDES = ["Left", "Top", "Right", "Bottom"];
const NARROWEST = 0.06;
const KEY_STEP = 0.005;
/** @type {Record<string, number>} */
const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** Dims all of a capture that is not the page. @param {number[]} box @param {unknown} [handles] */
export function cropFrame([left, top, right, bottom], handles) {
  const style = { "--left": left, "--top": top, "--width": right - left, "--height": bottom - top };
  const isCropped = right - left < 1 || bottom - top < 1;
  const shade = h("div.shade", null, h("span", { style }));
  return (handles || isCropped) && h("div.crop", null, shade, h("span", { style }, handles));
}

/** @param {Box} box @param {number} side @param {number} share */
function moveSide(box, side, share) {
  const [least, most] = side < 2 ? [0, box[side + 2] - NARROWEST] : [box[side - 2] + NARROWEST, 1];
  box[side] = Number(Math.min(Math.max(share, least), most).toFixed(4));
}

/** One side of the crop, which follows the pointer or the arrow keys. @param {Box} box @param {number} side */
function handle(box, side) {
  return h(`i.at-${SIDES[side].toLowerCase()}`, {
    role: "slider",
    tabindex: 0,
    "aria-label": `${SIDES[side]} side`,
    "aria-valuenow": Math.round(100 * box[side]),
    onpointerdown: (/** @type {any} */ event) => event.currentTarget.setPointerCapture(event.pointerId),
    onpointermove(/** @type {any} */ event) {
      if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
      const { x, y, width, height } = event.currentTarget.closest(".crop").getBoundingClientRect();
      moveSide(box, side, side % 2 ? (event.clientY - y) / height : (event.clientX - x) / width);
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      moveSide(box, side, box[side] + KEY_STEP * ARROWS[event.key]);
    },
  });
}

/** @param {Wire.Page} page */
function askCrop(page) {
  const capture = master(page);
  const box = /** @type {Box} */ ([...capture.crop]);
  const ratio = capture.rotation % 180 ? capture.height / capture.width : capture.width / capture.height;
  let onward = 0;
  /** @param {object} edit */
  const send = (edit) => perform("edit_pages", { pages: [page.id], onward, ...edit });
  /** @param {string} label @param {object} edit */
  const choice = (label, edit) =>
    button(
      { key: null, enabled: true, label, run: () => attempt(() => send(edit).then(closeDialog)) },
      "small",
    );
  const scopes = [
    [0, "This page"],
    [1, page.half ? `This and all following ${page.half} pages` : "This and all following pages"],
    ...(page.half ? [] : [[2, "This and every other following page"]]),
  ];
  const scope = () => select(scopes, onward, (/** @type {number} */ value) => (onward = value));
  const sheetOnGlass = () =>
    h(
      "div.paper",
      { style: { "--ratio": ratio } },
      picture(page, { capture: capture.id }),
      cropFrame(
        box,
        SIDES.map((_, side) => handle(box, side)),
      ),
    );
  openDialog({
    title: `Crop ${sheetInText(page)}`,
    wide: true,
    body: () => [
      h("div.glass.cropping", null, sheetOnGlass()),
      h(
        "div.crop-choices",
        null,
        field("Apply to", scope()),
        choice("No crop", { crop: "off" }),
        choice("Let the station crop", { crop: "auto" }),
        page.half && choice("Keep the opening whole", { whole: true }),
        !page.half && choice("Part in the middle", { crop: box, onward: 0, part: true }),
      ),
    ],
    confirm: "Crop",
    submit: () => send({ crop: box }),
  });
}

/** @param {Wire.Page[]} pages */
export function cropCommand(pages) {
  const enabled = pages.length === 1 && master(pages[0])?.pruned === false;
  return { key: "Shift+C", label: "Crop…", enabled, run: () => askCrop(pages[0]) };
}

/** The answers to a page that asks whether its batch's openings are to be parted. @param {Wire.Page} page */
export function partButtons(page) {
  /** @param {string} label @param {boolean} rightToLeft */
  const part = (label, rightToLeft) => {
    const run = () => act("edit_batch", { name: page.batch_name, spreads: true, right_to_left: rightToLeft });
    return button({ key: null, enabled: true, label, run }, "small");
  };
  return (
    page.reasons.includes("opening") && [part("Part them", false), part("Part them, right to left", true)]
  );
}
