// Renaming and merging classes, and having one forget.

import { change } from "../core/act.js";
import { Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { activeClasses } from "../core/station.js";
import { count } from "../core/words.js";
import { checkbox, field, input } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

export function rename({ task, name }) {
  const form = { name };
  openDialog({
    title: `Rename ${name}`,
    body: () =>
      field("New name", input(form, "name", { required: true }), "It keeps its digit and its examples."),
    confirm: "Rename",
    submit: () =>
      change("rename_class", { task, name, new_name: form.name }),
  });
}

export function applyMerge(task, names, into) {
  return change("merge_classes", { task, names, into });
}

/** `names` are ticked at first, and the first of them is the one that the others join. */
export function merge(task, [name, ...names]) {
  const form = { into: name, others: new Set(names) };
  const box = (other) =>
    checkbox(`${other.name} (${count(other.examples, "example")})`, form.others.has(other.name), (on) =>
      on ? form.others.add(other.name) : form.others.delete(other.name),
    );
  const hint =
    "It gets all their examples and the richest of their protocols. Reactivating a class takes it out again.";
  openDialog({
    title: `Merge ${name} with…`,
    body: () => [
      h(
        "div.checks",
        null,
        activeClasses(task)
          .filter((other) => other.name !== name)
          .map(box),
      ),
      field("Name of the merged class", input(form, "into", { required: true }), hint),
    ],
    confirm: "Merge",
    submit() {
      if (!form.others.size) throw new Failure("invalid", "Tick at least one class.");
      return applyMerge(task, [name, ...form.others], form.into);
    },
  });
}

export function forget({ task, name, examples, forgotten }) {
  const form = { keep: forgotten ? String(examples - forgotten) : "" };
  const now = forgotten
    ? `It learns from the newest ${examples - forgotten} of its ${count(examples, "example")}.`
    : `It learns from all of its ${count(examples, "example")}.`;
  const hint =
    "For a class whose pages have changed for good. Nothing is deleted: leave it empty to learn from all again.";
  openDialog({
    title: `Have ${name} forget`,
    body: () => [
      h("p", null, now),
      field("Learn only from the newest … examples", input(form, "keep", { type: "number", min: 0 }), hint),
    ],
    confirm: "Apply",
    submit() {
      const keep = form.keep === "" ? null : Number(form.keep);
      return change("forget_class", { task, name, keep });
    },
  });
}
