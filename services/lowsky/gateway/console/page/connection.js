// The socket on which the gateway tells of each change to an event, and the banner for when it is lost.

import { post } from "./api.js";
import { byId } from "./dom.js";
import { timeOf } from "./words.js";

const SILENCE_MS = 10_000; // the gateway speaks every 3 s
const RETRY_MS = 1500;

export const connection = Object.assign(new EventTarget(), { isLost: false });

// Calls back with each revised event, and with nothing when any may have been missed.
export function onRevision(signal, listener) {
  connection.addEventListener("revision", ({ detail }) => listener(detail), { signal });
}

function setLost(isLost) {
  if (isLost === connection.isLost) return;
  connection.isLost = isLost;
  document.body.classList.toggle("lost", isLost);
  byId("lost").hidden = !isLost;
  byId("lost").textContent = `No connection since ${timeOf(Date.now())}. New alerts can't be shown. Trying again…`;
  connection.dispatchEvent(new Event("change"));
}

export function connect() {
  const socket = new WebSocket(new URL("watch", location.href).href.replace("http", "ws"));
  let watchdog = setTimeout(giveUp, SILENCE_MS);
  let isFirst = true;

  function giveUp() {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    setLost(true);
    post("renew").catch(() => {}); // a socket can't say that the sign-in has ended, and this can
    setTimeout(connect, RETRY_MS);
  }

  socket.onclose = giveUp;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENCE_MS);
    setLost(false);
    const { event } = JSON.parse(data);
    if (event || isFirst) connection.dispatchEvent(new CustomEvent("revision", { detail: event }));
    isFirst = false;
  };
}
