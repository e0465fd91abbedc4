// @ts-check
// The detail view, in which screens also show the learner's workings. The browser remembers the choice.

export function showsDetails() {
  return localStorage.getItem("details") === "shown";
}

export function detailsCommand() {
  return {
    key: "Shift+D",
    label: showsDetails() ? "Hide the details" : "Show the details",
    run: () => localStorage.setItem("details", showsDetails() ? "hidden" : "shown"),
  };
}
