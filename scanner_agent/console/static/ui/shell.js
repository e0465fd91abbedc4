// What surrounds every screen: the tabs, the station's state, the operator's name and the list of keys.

import { operator } from "../core/api.js";
import { h } from "../core/dom.js";
import { unsent } from "../core/outbox.js";
import { screenName } from "../core/route.js";
import { station } from "../core/station.js";
import { count, moment } from "../core/words.js";
import { prompt } from "../scan/prompt.js";
import { button, field, icon, input, kbd } from "./controls.js";
import { openDialog } from "./dialog.js";

const FEW_PAGES = 200;

export function askName() {
  const form = { name: operator() || localStorage.getItem("operator") };
  const hint = "It goes into the log beside each page that you answer for.";
  openDialog({
    title: "Who is scanning?",
    body: () => field("Your name", input(form, "name", { required: true, pattern: ".*\\S.*" }), hint),
    confirm: "Start the shift",
    required: !operator(),
    submit() {
      sessionStorage.setItem("operator", form.name.trim());
      localStorage.setItem("operator", form.name.trim());
    },
  });
}

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark";
  if (other === system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  applyTheme();
}

export function showKeys(commands) {
  const row = ({ key, keys, label }) => h("li", null, h("span", null, label), kbd(keys ?? key));
  const listed = commands.filter(({ key, hidden }) => key && !hidden);
  openDialog({ title: "Keys on this screen", wide: true, body: () => h("ul.keys", null, listed.map(row)) });
}

function notices() {
  if (!station.status) return [];
  const { warnings, notices, pages_that_fit: room } = station.status;
  return [
    ...(room < FEW_PAGES ? [`The disk has room for only ${count(room, "more page")}.`] : []),
    ...warnings,
    ...notices.map(({ time, message }) => `${moment(time)}: ${message}`),
  ];
}

function showNotices() {
  openDialog({ title: "Notices", body: () => notices().map((text) => h("p.note.warn", null, text)) });
}

export function header(screens, find, help) {
  const tab = ([name, { title, key }]) =>
    h("a.tab", { href: `#${name}`, "aria-current": name === screenName() && "page" }, title, kbd(key));
  const now = station.status && screenName() !== "scan" && prompt();
  const noted = notices().length;
  return h(
    "header.top",
    null,
    h("div.brand", null, h("img", { src: "icon.svg", alt: "" }), h("span", null, "Scanner Agent")),
    h("nav", null, Object.entries(screens).filter(([, screen]) => !screen.tabless).map(tab)),
    h("div.spacer"),
    now && h("a.pill", { href: "#scan", class: now.tone }, now.title),
    noted > 0 && button({ label: count(noted, "notice"), run: showNotices }, "quiet noted"),
    button({ label: operator() || "Give your name", run: askName }, "quiet operator"),
    station.status && button({ ...find, label: "Find" }, "quiet"),
    button(help, "quiet"),
    h("button.button.quiet", { "aria-label": "Light or dark", onclick: switchTheme }, icon("theme")),
  );
}

/** Says that the daemon is away, or cannot store the answers. */
export function outage() {
  const { count: kept, obstacle } = unsent();
  const problem = station.problem ?? obstacle;
  if (!problem) return null;
  return h(
    "div.outage",
    { role: "alert" },
    h("strong", null, "The daemon is out of reach."),
    h("span", { title: problem }, problem),
    kept > 0 && h("strong", null, `${count(kept, "answer")} kept, to be saved on its return.`),
  );
}
