// Choosing the batch to show, by a part of its name or its date.

import { attempt } from "../core/act.js";
import { Failure, listAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { count, day, nameKey } from "../core/words.js";
import { batch, showBatch, waitingIn } from "../pages/batch.js";
import { chooser } from "../ui/chooser.js";
import { chip } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/** A mailroom counts documents. */
export function size({ pages, documents }) {
  const { unit } = station.status.kind;
  return count(unit === "document" ? documents : pages, unit);
}

function describe(info) {
  const waiting = waitingIn(info);
  const facts = [day(info.time), size(info), info.state, waiting && `${waiting} to review`];
  return [
    h("span.name", null, info.name, h("small", null, facts.filter(Boolean).join(" · "))),
    info.id === station.status.batch?.id && chip("current", "good"),
    info.id === batch.info?.id && chip("on show", "busy"),
  ];
}

export function chooseBatch() {
  return attempt(async () => {
    const batches = await listAll("batches");
    const form = {
      name: "",
      row: Math.max(
        0,
        batches.findIndex(({ id }) => id === batch.info?.id),
      ),
    };
    const matches = (info) => nameKey(`${info.name} ${day(info.time)}`).includes(nameKey(form.name));
    const rows = () => batches.filter(matches);
    const exact = () =>
      Math.max(
        0,
        rows().findIndex(({ name }) => nameKey(name) === nameKey(form.name)),
      );
    openDialog({
      title: "Show a batch",
      body: () => chooser("Search by name or date", form, rows, describe, exact),
      confirm: "Show",
      submit() {
        if (!rows().length) throw new Failure("not-found", `No batch matches “${form.name}”.`);
        showBatch(rows()[form.row].name);
      },
    });
  });
}
