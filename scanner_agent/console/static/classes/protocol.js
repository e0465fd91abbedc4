// A class's protocol: choosing one, and editing it from what this scanner offers.

import { change } from "../core/act.js";
import { h } from "../core/dom.js";
import { activeClasses, station } from "../core/station.js";
import { MODES, nameKey } from "../core/words.js";
import { checkbox, choice, field, input } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/** For a watched folder, and for a scanner that offers every resolution of a range. */
const USUAL = {
  resolutions: [75, 100, 150, 200, 240, 300, 400, 600, 800, 1200, 2400, 4800],
  modes: ["lineart", "gray", "color"],
  depths: [8, 16],
};
const LONGEST_LIST = 20;

function offered(what) {
  const values = [...new Set(Object.values(station.device?.sources ?? {}).flatMap((offer) => offer[what]))];
  if (!values.length) return USUAL[what];
  if (values.length > LONGEST_LIST) return USUAL[what].filter((value) => values.includes(value));
  return values.sort((a, b) => a - b);
}

/** The present value stays a choice, even if this scanner lacks it. */
function options(values, present, label) {
  const lacking = values.includes(present) ? [] : [[present, `${label(present)} (not on this scanner)`]];
  return [...values.map((value) => [value, label(value)]), ...lacking];
}

function othersUsing(name, one) {
  const classes = activeClasses("content").filter((other) => other.protocol === name && other.id !== one.id);
  const first = name === station.status.settings.default_protocol ? ["the first scan of every page"] : [];
  return [...first, ...classes.map((other) => `class ${other.name}`)];
}

export function editProtocol(one) {
  const was = station.protocols[one.protocol ?? station.status.settings.default_protocol];
  const form = { ...was, depth: Math.max(8, was.depth), name: "" };
  const name = () => form.name.trim() || `${one.name.slice(0, 90)}-${form.dpi}`;
  const existing = () => Object.keys(station.protocols).find((known) => nameKey(known) === nameKey(name()));
  const areas = [
    ["all", "The whole glass"],
    ["sheet", "Only the sheet, with a margin"],
    ...(Array.isArray(was.area) ? [[was.area, `${was.area[2]} × ${was.area[3]} mm`]] : []),
  ];
  const depths = offered("depths").filter((depth) => depth > 1);

  function body() {
    const others = existing() ? othersUsing(existing(), one) : [];
    const compress = (on) => (form.format = on ? "tiff-compressed" : "tiff");
    return [
      h(
        "div.pair",
        null,
        field(
          "Resolution",
          choice(
            form,
            "dpi",
            options(
              offered("resolutions").filter((dpi) => dpi >= 50),
              was.dpi,
              (dpi) => `${dpi} dpi`,
            ),
          ),
        ),
        field(
          "Mode",
          choice(
            form,
            "mode",
            options(offered("modes"), was.mode, (mode) => MODES[mode]),
          ),
        ),
        field(
          "Depth",
          choice(
            form,
            "depth",
            options(depths, form.depth, (bits) => `${bits} bits`),
            { disabled: form.mode === "lineart" },
          ),
        ),
        field("Area", choice(form, "area", areas)),
      ),
      checkbox("Compress the TIFF, with no loss", form.format !== "tiff", compress),
      field("Name of the protocol", input(form, "name", { placeholder: name() })),
      others.length > 0 &&
        h("p.note.warn", null, `This changes ${existing()} for ${others.join(" and ")} too.`),
    ];
  }

  openDialog({
    title: `How to scan ${one.name}`,
    body,
    confirm: "Save",
    async submit() {
      const { dpi, mode, area, format } = form;
      const protocol = { dpi, mode, area, format, depth: mode === "lineart" ? 1 : form.depth };
      await change("set_protocol", {
        name: name(),
        protocol,
        for_class: one.name,
      });
    },
  });
}
