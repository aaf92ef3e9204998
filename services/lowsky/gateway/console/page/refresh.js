// Keeps a part of the page up to date, with one request at a time however often it is asked.

import { connection } from "./connection.js";
import { tell } from "./notice.js";

const GAP_MS = 400;
const RETRY_MS = 2000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Runs `load` now, every `everyMs` if given, and after a failure. Returns a function that runs it again.
export function keepFresh(signal, load, everyMs) {
  let running = false;
  let due = false;
  let timer;

  async function refresh() {
    due = true;
    if (running) return;
    running = true;
    while (due && !signal.aborted) {
      due = false;
      clearTimeout(timer);
      try {
        await load();
        if (everyMs) timer = setTimeout(refresh, everyMs);
      } catch (error) {
        if (!connection.isLost && !signal.aborted) tell(error);
        timer = setTimeout(refresh, RETRY_MS);
      }
      await sleep(GAP_MS);
    }
    running = false;
  }

  refresh();
  return refresh;
}
