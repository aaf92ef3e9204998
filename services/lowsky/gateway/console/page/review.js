// What operators made of an event, and the buttons that add to it.

import { call } from "./api.js";
import { button, el, put, update } from "./dom.js";
import { action } from "./notice.js";
import { dateOf, labelOf, nameOf } from "./words.js";

const DEEDS = {
  REVIEW_ACTION_ACKNOWLEDGE: () => "Acknowledged",
  REVIEW_ACTION_CONFIRM: (name) => `Confirmed as ${name}`,
  REVIEW_ACTION_DISMISS: () => "Dismissed",
  REVIEW_ACTION_RELABEL: (name) => `Relabelled as ${name}`,
  REVIEW_ACTION_RETRACT: () => "Verdict undone",
};
const SILENCING = "It stood still, so this spot now raises no alert. Undo the verdict to end that.";

const entryOf = ({ action: deed, label, by, at }) =>
  el("li", {}, `${DEEDS[deed](nameOf(label))} by ${by}`, el("time", { class: "quiet" }, dateOf(at)));

// `onChange` gets the event after each change that is made here.
export function reviewPanel(id, classes, onChange) {
  let isHeld;
  const send = async (method, request) => onChange((await call(method, { id, ...request })).event);
  const review = (deed, label) => send("ReviewEvent", { action: `REVIEW_ACTION_${deed}`, label });
  const reviewer = (text, deed, attributes) => button(text, action(() => review(deed)), attributes);

  const acknowledge = reviewer("Acknowledge", "ACKNOWLEDGE", { class: "primary" });
  const [confirm, dismiss] = [reviewer("Confirm", "CONFIRM"), reviewer("Dismiss", "DISMISS")];
  const undo = reviewer("Undo verdict", "RETRACT");
  const hold = button("", action(() => send("HoldEvent", { release: isHeld })));
  const names = put(el("datalist", { id: "classes" }), classes.map((each) => new Option(nameOf(each))));
  const label = el("input", { list: names.id, "aria-label": "What it is", placeholder: "What it is", required: true });
  const relabel = action(async () => {
    await review("RELABEL", labelOf(label.value));
    label.value = "";
  });
  const controls = el(
    "div",
    { class: "stack for-operators" },
    el("div", { class: "row verdicts" }, acknowledge, confirm, dismiss),
    el("form", { class: "row inline", onsubmit: relabel }, label, names, el("button", {}, "Relabel")),
    el("div", { class: "row verdicts" }, undo, hold),
  );
  const history = el("ol", { class: "stack history" });

  function show(event) {
    isHeld = event.held;
    hold.textContent = isHeld ? "End the hold" : "Hold evidence";
    acknowledge.hidden = event.acknowledged;
    undo.hidden = event.verdict === "VERDICT_UNSPECIFIED";
    confirm.disabled = event.verdict === "VERDICT_CONFIRMED";
    dismiss.disabled = event.verdict === "VERDICT_DISMISSED";
    const note = event.silencing ? SILENCING : !event.reviews.length && "Nobody has reviewed it yet.";
    update(history, note && el("li", { class: "quiet" }, note), event.reviews.toReversed().map(entryOf));
  }
  return { node: el("section", { class: "card stack" }, el("h2", {}, "Review"), controls, history), show };
}
