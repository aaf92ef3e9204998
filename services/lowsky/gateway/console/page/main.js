// Starts the page, and shows the view that its address names.

import { startAlarm } from "./alarm.js";
import { post } from "./api.js";
import { connect, onRevision } from "./connection.js";
import { byId, el, put } from "./dom.js";
import { eventView } from "./event-view.js";
import { eventsView } from "./events-view.js";
import { feedView } from "./feed-view.js";
import { liveView } from "./live-view.js";
import { keepFresh } from "./refresh.js";
import { timeOf } from "./words.js";

const RENEW_MS = 600_000;
const forever = new AbortController().signal;
let visit; // aborted when the user leaves the view

function viewAt(hash, signal) {
  const [path, query] = hash.split("?");
  const [, section, id] = path.split("/").map(decodeURIComponent);
  for (const link of document.querySelectorAll("header nav a")) {
    link.setAttribute("aria-current", (link.hash === "#/events") === (section === "events"));
  }
  if (section === "events") return id ? eventView(signal, id) : eventsView(signal, new URLSearchParams(query));
  return section === "feeds" && id ? feedView(signal, id) : liveView(signal);
}

async function route() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  let view;
  try {
    view = await viewAt(location.hash, signal);
  } catch (error) {
    view = el("p", { class: "card empty" }, error.message);
    onRevision(signal, (event) => !event && error.code !== "NOT_FOUND" && route()); // once it is connected again
  }
  if (signal.aborted) return;
  put(document.querySelector("main"), view);
  scrollTo(0, 0);
}

async function renew() {
  const { name, role } = await post("renew");
  byId("user").textContent = name;
  byId("user").title = role;
  document.body.classList.toggle("viewer", role !== "operator");
}

document.body.classList.add("viewer");
keepFresh(forever, renew, RENEW_MS);
connect();
startAlarm(forever);
addEventListener("hashchange", route);
route();
setInterval(() => (byId("clock").textContent = timeOf(Date.now())), 1000);
