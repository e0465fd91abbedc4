// Giving a class by its name. A new name makes a class, after the near ones have been shown.

import { Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { activeClasses, station } from "../core/station.js";
import { count, nameKey, settings } from "../core/words.js";
import { chooser } from "../ui/chooser.js";
import { choice, field, kbd } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

const MOST_MATCHES = 6;

/** A search passes over accents too. */
function folded(name) {
  return nameKey(name)
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "");
}

function editDistance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(row[j + 1] + 1, next[j] + 1, row[j] + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length];
}

/** The classes that a typed name may mean, nearest first. */
function nearMatches(task, typed) {
  const wanted = folded(typed);
  const slips = Math.ceil(wanted.length / 4);
  return activeClasses(task)
    .map((one) => ({ one, name: folded(one.name), distance: editDistance(wanted, folded(one.name)) }))
    .filter(({ name, distance }) => name.includes(wanted) || wanted.includes(name) || distance <= slips)
    .sort((a, b) => (wanted ? a.distance - b.distance : 0))
    .slice(0, MOST_MATCHES)
    .map(({ one }) => one);
}

export function protocolOptions() {
  const known = Object.entries(station.protocols).map(([name, one]) => [name, `${settings(one)} (${name})`]);
  return [...known, [null, "None: never rescan"]];
}

/** `then(name, newClass)` gets the choice. For a class that does not exist yet, `newClass` is {protocol}. */
export function pickClass(title, task, then) {
  const form = { name: "", row: 0 };

  function rows() {
    const name = form.name.normalize().trim().replace(/\s+/g, " ");
    const near = nearMatches(task, name);
    const taken = near.some((one) => nameKey(one.name) === nameKey(name));
    return name && !taken ? [...near, { name, isNew: true }] : near;
  }

  /** Enter completes a name that was begun. A class that is merely alike has to be chosen. */
  function startAt() {
    return Math.max(
      0,
      rows().findIndex((one) => folded(one.name).startsWith(folded(form.name))),
    );
  }

  const describe = (one) => [
    h("span.name", null, one.isNew ? `New class “${one.name}”` : one.name),
    !one.isNew && h("small", null, count(one.examples, "example")),
    Number.isInteger(one.digit) && kbd(one.digit),
  ];

  openDialog({
    title,
    body: () => chooser("Class name", form, rows, describe, startAt),
    confirm: () => (rows()[form.row]?.isNew ? "Create" : "Choose"),
    submit() {
      if (!rows().length) throw new Failure("invalid", "Type the name of a class.");
      const { name, isNew } = rows()[form.row];
      return isNew ? create(task, name, then) : then(name);
    },
  });
}

/** Only a station that rescans by class asks how a new one is to be scanned. */
function create(task, name, then) {
  if (task !== "content" || !station.status.kind.uses_protocols) return then(name, { protocol: null });
  const form = { protocol: station.status.settings.default_protocol };
  const submit = () => then(name, form);
  const hint = "A page is scanned again when its first scan falls short of this.";
  openDialog({
    title: `How should “${name}” be scanned?`,
    body: () => field("Protocol", choice(form, "protocol", protocolOptions(), { size: 6 }), hint),
    confirm: "Create the class",
    submit,
  });
}
