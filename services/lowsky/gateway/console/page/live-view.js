// The wall: every camera with its health, and the newest events.

import { addFeedDialog } from "./add-feed.js";
import { alarm } from "./alarm.js";
import { call, feedLink } from "./api.js";
import { badge, button, el, keyedList, update } from "./dom.js";
import { eventList } from "./event-list.js";
import { livePreview } from "./preview.js";
import { keepFresh } from "./refresh.js";
import { healthOf, isUpload } from "./words.js";

const STATUS_MS = 2000;
const MOST_COLUMNS = 5;
const UPLOADS_SHOWN = 10;

function captionOf(feed) {
  const rate = feed.status.processed_fps;
  const speed = rate > 0 && el("span", { class: "quiet" }, `${rate.toFixed(rate < 10 ? 1 : 0)} fps`);
  return [el("b", {}, feed.id), speed, badge(healthOf(feed))];
}

function tile(signal, { id }) {
  const life = new AbortController();
  const caption = el("div", { class: "caption" });
  const preview = livePreview(id, AbortSignal.any([signal, life.signal]));
  const node = el("a", { class: "card tile", href: feedLink(id) }, preview, caption);

  function show(feed) {
    update(caption, captionOf(feed));
    node.classList.toggle("alerting", alarm.waiting.some((event) => event.feed === id));
  }
  return { node, show, stop: () => life.abort() };
}

function uploadRow({ id }) {
  const node = el("a", { class: "caption", href: feedLink(id) });
  return { node, show: (feed) => update(node, captionOf(feed)) };
}

export function liveView(signal) {
  const [tiles, uploadRows] = [el("div", { class: "tiles" }), el("div", { class: "card list" })];
  const uploads = el("section", { class: "stack", hidden: true }, el("h2", {}, "Latest uploads"), uploadRows);
  const empty = el("p", { class: "card empty", hidden: true }, "No live feeds yet");
  const summary = el("h2", {}, "Feeds");
  const [showTiles, showUploads] = [keyedList(tiles, (feed) => tile(signal, feed)), keyedList(uploadRows, uploadRow)];

  async function load() {
    const { feeds } = await call("ListFeeds");
    const live = feeds.filter((feed) => !isUpload(feed));
    const unwell = live.filter((feed) => ["bad", "doubt"].includes(healthOf(feed)[1])).length;
    const newest = feeds.filter(isUpload).toSorted((a, b) => new Date(b.added_at) - new Date(a.added_at));
    const columns = Math.min(Math.ceil(Math.sqrt(live.length)), MOST_COLUMNS) || 1;
    tiles.style.setProperty("--columns", columns);
    tiles.style.setProperty("--rows", Math.ceil(live.length / columns));
    showTiles(live);
    showUploads(newest.slice(0, UPLOADS_SHOWN));
    summary.textContent = unwell ? `Feeds · ${unwell} of ${live.length} to check` : "Feeds";
    [empty.hidden, tiles.hidden, uploads.hidden] = [live.length > 0, !live.length, !newest.length];
  }

  const refresh = keepFresh(signal, load, STATUS_MS);
  alarm.addEventListener("change", refresh, { signal });
  const dialog = addFeedDialog(refresh);
  const add = button("Add feed", () => dialog.showModal(), { class: "for-operators" });
  const heading = (...parts) => el("div", { class: "row spread heading" }, parts);
  return el(
    "div",
    { class: "split" },
    el("section", { class: "stack" }, heading(summary, add), tiles, empty, uploads, dialog),
    el(
      "section",
      { class: "stack" },
      heading(el("h2", {}, "Latest events"), el("a", { href: "#/events" }, "All events")),
      eventList(signal, {}, { size: 8 }),
    ),
  );
}
