// One event: its evidence, place and review.

import { call, eventLink, feedLink, fileAddress } from "./api.js";
import { onRevision } from "./connection.js";
import { badge, el, facts, update } from "./dom.js";
import { evidencePanel } from "./evidence.js";
import { mapPanel } from "./map.js";
import { tell } from "./notice.js";
import { reviewPanel } from "./review.js";
import { dateOf, durationOf, lengthOf, marksOf, nameOf, routePlaceOf, timeOf, titleOf, whereOf } from "./words.js";

const CLIPS_LINKED = 20;

const links = (pairs) => pairs.length > 0 && el("span", { class: "row" }, pairs.map(([text, to]) => el("a", to, text)));

function placeFacts(event) {
  const known = (name, words) => name in event && words(event[name]);
  return facts([
    ["Position", known("lat", (lat) => `${lat.toFixed(6)}, ${event.lon.toFixed(6)}`)],
    ["Within", known("error_m", lengthOf)],
    ["Route", routePlaceOf(event)],
    ["Zone", event.zone],
    ["Bearing", known("bearing", (bearing) => `${bearing.toFixed(1)}°`)],
    ["Elevation", known("elevation", (elevation) => `${elevation.toFixed(1)}°`)],
    ["Height", known("above_ground_m", (height) => `${Math.round(height)} m above the ground`)],
    ["Heading", known("heading", (heading) => `${Math.round(heading)}° at ${event.speed_m_s.toFixed(1)} m/s`)],
    ["Note", event.position_note ?? (!("lat" in event) && "No position is known.")],
  ]);
}

function otherFacts(event) {
  const { snapshot, close_up, clips = [] } = event.evidence ?? {};
  const videos = clips.slice(0, CLIPS_LINKED).map(({ video }) => video);
  const files = [snapshot, close_up, ...videos, event.evidence && { name: "manifest.json" }].filter(Boolean);
  const views = [event.merged_into, ...event.merged].filter(Boolean);
  return facts([
    ["Feed", el("a", { href: feedLink(event.feed) }, event.feed)],
    ["First seen", dateOf(event.started_at)],
    ["Alerted", dateOf(event.alerted_at)],
    ["Seen for", !event.photo && durationOf(event.end - event.start)],
    ["Photo", event.photo],
    ["Model", `${event.model}: ${nameOf(event.model_label || event.label)}, ${Math.round(100 * event.score)}%`],
    ["Rule", event.rule],
    ["Other views", links(views.map((id) => [id, { href: eventLink(id) }]))],
    ["Download", links(files.map((file) => [file.name, { href: fileAddress(event, file), download: file.name }]))],
  ]);
}

export async function eventView(signal, id) {
  const fetchEvent = async () => (await call("GetEvent", { id })).event;
  const first = await fetchEvent();
  const feed = await call("DescribeFeed", { id: first.feed }).catch(() => ({ classes: [] })); // it may have gone
  const heading = el("div", { class: "row" });
  const [place, details] = [el("dl", { class: "facts" }), el("dl", { class: "facts details" })];
  const [evidence, map, review] = [evidencePanel(signal), mapPanel(feed.settings), reviewPanel(id, feed.classes, show)];
  let revision = 0;

  function show(event) {
    if (Number(event.revision) <= revision || signal.aborted) return;
    revision = Number(event.revision);
    const where = el("span", { class: "quiet" }, `${whereOf(event)} · ${timeOf(event.started_at)}`);
    update(heading, el("h1", {}, titleOf(event)), marksOf(event).map(badge), where);
    update(place, placeFacts(event));
    update(details, otherFacts(event));
    evidence.show(event);
    review.show(event);
    map.show(event).catch(tell);
  }

  const catchUp = () => fetchEvent().then(show, tell);
  onRevision(signal, (event) => (event ? event.id === id && show(event) : catchUp()));
  show(first);
  catchUp(); // it may have changed while its feed was described
  const card = (title, ...parts) => el("section", { class: "card stack" }, el("h2", {}, title), parts);
  return el(
    "div",
    { class: "stack" },
    heading,
    el(
      "div",
      { class: "split event-page" },
      evidence.node,
      el("div", { class: "stack side" }, review.node, card("Place", map.node, place)),
      card("Details", details),
    ),
  );
}
