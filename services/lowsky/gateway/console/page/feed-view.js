// One feed: its picture, areas, health and events.

import { call } from "./api.js";
import { areaEditor } from "./areas.js";
import { badge, button, el, facts, update } from "./dom.js";
import { eventList } from "./event-list.js";
import { action } from "./notice.js";
import { keepFresh } from "./refresh.js";
import { dateOf, healthOf, isUpload } from "./words.js";

const STATUS_MS = 2000;

function factsOf(feed) {
  const { status } = feed;
  const frames = (total, rate) => `${rate.toFixed(1)} a second, ${Number(total).toLocaleString()} in all`;
  return facts([
    ["Source", feed.url || (isUpload(feed) ? "an upload" : "pushed frames")],
    ["Set in", feed.declared && "the site's file"],
    ["Model", feed.model],
    ["Received", frames(status.frames_received, status.received_fps)],
    ["Analysed", frames(status.frames_processed, status.processed_fps)],
    ["Shed", frames(status.frames_shed, status.shed_fps)],
    ["Unread", status.photos_unread > 0 && `${status.photos_unread} of ${feed.photos} photos`],
    ["Last error", status.last_error && `${dateOf(status.last_error_at)}: ${status.last_error}`],
  ]);
}

export async function feedView(signal, id) {
  let { feed } = await call("GetFeed", { id });
  const [health, details] = [el("span"), el("dl", { class: "facts" })];
  const editor = isUpload(feed) ? undefined : areaEditor(id, signal);

  async function removeFeed() {
    if (!confirm(`Stop watching ${id}? Its events stay.`)) return;
    await call("RemoveFeed", { id });
    location.hash = "#/";
  }

  // Any update starts the feed afresh, with what it sees now as its view.
  const acceptView = () => call("UpdateFeed", { feed: { id, model: feed.model } });
  const accept = button("Accept the new view", action(acceptView), { hidden: true });
  const changes = el("div", { class: "row for-operators" }, accept, button("Remove feed", action(removeFeed)));

  async function load() {
    ({ feed } = await call("GetFeed", { id }));
    update(health, badge(healthOf(feed)));
    update(details, factsOf(feed));
    [changes.hidden, accept.hidden] = [feed.declared, feed.status.camera_fault !== "knocked"];
    await editor?.show(feed);
  }

  keepFresh(signal, load, STATUS_MS);
  const all = el("a", { href: `#/events?${new URLSearchParams({ feed: id })}` }, "All events");
  const events = [el("div", { class: "row spread" }, el("h2", {}, "Latest events"), all)];
  events.push(eventList(signal, { feed: id }, { size: editor ? 5 : 20 }));
  const status = el("section", { class: "card stack" }, el("h2", {}, "Health"), details, changes);
  const [wide, side] = editor ? [editor.node, [status, events]] : [events, status];
  return el(
    "div",
    { class: "stack" },
    el("div", { class: "row" }, el("h1", {}, id), health),
    el("div", { class: "split" }, el("div", { class: "stack" }, wide), el("div", { class: "stack" }, side)),
  );
}
