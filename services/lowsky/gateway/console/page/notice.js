// Tells the user why something failed.

import { byId } from "./dom.js";

const SHOWN_MS = 8000;
let timer;

export function tell(error) {
  Object.assign(byId("notice"), { textContent: error.message, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (byId("notice").hidden = true), SHOWN_MS);
}

// Makes a handler of a click or a form, which ignores a second click while the first is being answered.
export function action(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    byId("notice").hidden = true;
    await work().catch(tell);
    busy = false;
  };
}
