// Delivering a batch to one of the destinations that the daemon's configuration names.

import { attempt, perform, whenOver } from "../core/act.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { toast } from "../core/toasts.js";
import { count } from "../core/words.js";
import { checkbox, choice, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

const FORMATS = { tiff: "masters", pdf: "a PDF for each document" };
/** What an export counts besides the files delivered. */
const LEFT = {
  earlier: "delivered earlier",
  waiting: "held back for review or a better scan",
  changed: "changed since delivery, and not sent again",
  pruned: "pruned",
  failed: "failed",
};

function report(destination, { message, warnings, result }) {
  const left = Object.keys(LEFT).filter((what) => result[what]);
  const { delivered } = result;
  const outcome = delivered
    ? `Delivered ${count(delivered, "file")} to ${destination}`
    : `Nothing new went to ${destination}`;
  const summary = [outcome, ...left.map((what) => `${result[what]} ${LEFT[what]}`)].join("; ");
  const incomplete = message || left.some((what) => what !== "earlier");
  warnings.forEach((warning) => toast(warning, "warn"));
  toast(`${summary}.`, incomplete ? "warn" : delivered ? "good" : "plain", "export");
  if (message) toast(message, "bad");
}

function explainDestinations() {
  const example = '[export.destinations.archive]\npath = "/srv/scans"\nformat = "tiff"';
  const body = () => [
    h("p", null, "Name one in the daemon's configuration, and restart the daemon:"),
    h("pre.note", null, example),
    h("p", null, "Or run ", h("code", null, "scanner-agent export FOLDER"), " on any PC that reaches it."),
  ];
  openDialog({ title: "There is no destination yet", body });
}

export function exportBatch(info) {
  return attempt(async () => {
    const destinations = await call("destinations");
    if (!destinations.length) return explainDestinations();
    const form = { destination: destinations[0].name, again: false };
    const options = destinations.map(({ name, format }) => [name, `${name}: ${FORMATS[format] ?? format}`]);
    const hint = "Nothing is delivered twice, and what still waits for you is held back.";
    openDialog({
      title: `Export ${info.name}`,
      body: () => [
        field("Destination", choice(form, "destination", options), hint),
        checkbox("Send again what has changed since delivery", form.again, (on) => (form.again = on)),
      ],
      confirm: "Export",
      async submit() {
        const { job } = await perform("export", { ...form, batch: info.name });
        toast("Exporting…", "plain", "export");
        whenOver(job, (ended) => report(form.destination, ended));
      },
    });
  });
}
