// The form that adds a camera.

import { call } from "./api.js";
import { button, choice, el, field } from "./dom.js";
import { action } from "./notice.js";

const PROFILES = [["sky", "Things that fly"], ["patrol", "Machines on the ground, from the air"]];

export function addFeedDialog(onAdded) {
  const exact = { required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const name = el("input", { ...exact, placeholder: "north-gate" });
  const address = el("input", { ...exact, inputmode: "url", placeholder: "rtsp://user:password@10.0.0.7/main" });
  const profile = choice({}, PROFILES);
  const problem = el("p", { class: "problem", role: "alert", hidden: true });

  async function add() {
    const feed = { id: name.value.trim(), url: address.value.trim(), settings: { profile: profile.value } };
    try {
      await call("AddFeed", { feed });
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
      return;
    }
    dialog.close();
    onAdded();
  }

  const form = el(
    "form",
    { class: "stack", onsubmit: action(add) },
    el("h1", {}, "Add a feed"),
    field("Name", name),
    field("Address", address),
    field("Look for", profile),
    problem,
    el("div", { class: "row" }, el("button", { class: "primary" }, "Add"), button("Cancel", () => dialog.close())),
  );
  const dialog = el("dialog", { class: "card" }, form);
  dialog.addEventListener("close", () => {
    form.reset(); // the address may hold a password
    problem.hidden = true;
  });
  return dialog;
}
