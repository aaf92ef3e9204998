// Plays an event's clips with its track drawn on top, beside a magnified view that follows the object.

import { fileAddress } from "./api.js";
import { button, choice, el, put, svg } from "./dom.js";
import { tell } from "./notice.js";
import { fit, outline } from "./overlay.js";

const LEAD_IN_S = 1;
const HOLD_S = 0.2; // a box outlasts a few frames without a sighting
const ROUNDING_S = 0.004; // recorded times are rounded, and may fall just after their frame
const LEAST_SIDE = 48; // of what is magnified, in the picture's pixels
const LOUPE_PX = 384;

function toggle(text, isOn, onToggle) {
  const node = button(text, () => {
    isOn = !isOn;
    node.setAttribute("aria-pressed", isOn);
    onToggle(isOn);
  });
  node.setAttribute("aria-pressed", isOn);
  return node;
}

// The event needs at least one clip. Give `show` each later revision, which may have more.
export function player(event, signal) {
  let part = 0;
  let sightings = []; // [time, x, y, width, height]
  const clipOf = () => event.evidence.clips[part];

  const video = Object.assign(el("video", { controls: true, playsinline: true, autoplay: true }), { muted: true });
  const [path, box] = [svg("polyline", { class: "path" }), svg("g")];
  const layer = svg("svg", {}, path, box);
  const failure = el("p", { hidden: true }, "This clip can't be played.");
  const loupe = el("canvas", { class: "loupe", width: LOUPE_PX, height: LOUPE_PX });
  const caption = el("figcaption", { class: "quiet" });
  const parts = choice({ "aria-label": "Part", onchange: () => playPart(Number(parts.value)) }, []);
  const tools = el(
    "div",
    { class: "row" },
    button("First sighting", () => playFrom(event.start)),
    toggle("Slow", false, (isOn) => (video.playbackRate = video.defaultPlaybackRate = isOn ? 0.25 : 1)),
    toggle("Track", true, (isOn) => layer.toggleAttribute("hidden", !isOn)),
    parts,
  );

  function playFrom(sourceTime) {
    const found = Math.max(0, event.evidence.clips.findLastIndex(({ start }) => start <= sourceTime));
    playPart(found, sourceTime - event.evidence.clips[found].start);
  }

  function playPart(number, offset = 0) {
    [part, parts.value, sightings, failure.hidden] = [number, number, [], true];
    path.removeAttribute("points");
    video.src = fileAddress(event, clipOf().video);
    video.currentTime = Math.max(0, offset);
    loadTrack(number).catch(tell);
  }

  function playOn() {
    const next = event.evidence.clips[part + 1];
    if (next && video.ended) playPart(part + 1, clipOf().end - next.start);
  }

  async function loadTrack(number) {
    const response = await fetch(fileAddress(event, clipOf().boxes));
    const found = await response.json();
    if (!response.ok) throw new Error(found.message);
    if (number !== part) return;
    sightings = found;
    path.setAttribute("points", found.map(([, x, y, width, height]) => [x + width / 2, y + height / 2]).join(" "));
    draw(video.currentTime);
  }

  function draw(position) {
    const clip = clipOf();
    const time = clip.start + position;
    const sighting = sightings.findLast(([seen]) => seen <= time + ROUNDING_S) ?? sightings[0];
    const isSeen = sighting !== undefined && Math.abs(time - sighting[0]) <= HOLD_S;
    const [, x, y, width, height] = sighting ?? [];
    const unit = fit(layer, clip);
    put(box, isSeen && outline({ x, y, width, height }, unit));
    loupe.classList.toggle("unseen", !isSeen);
    caption.textContent = isSeen ? `Magnified · ${Math.round(width)} × ${Math.round(height)} px` : "Not in view";
    if (!sighting) return;

    const side = Math.max(LEAST_SIDE, 2 * width, 2 * height);
    const [across, down] = [video.videoWidth / clip.width, video.videoHeight / clip.height];
    const source = [(x + (width - side) / 2) * across, (y + (height - side) / 2) * down, side * across, side * down];
    const pen = loupe.getContext("2d");
    pen.clearRect(0, 0, LOUPE_PX, LOUPE_PX);
    pen.drawImage(video, ...source, 0, 0, LOUPE_PX, LOUPE_PX);
  }

  // currentTime runs ahead of the picture, and this callback has the time of the frame itself.
  video.requestVideoFrameCallback(function onFrame(_, { mediaTime }) {
    if (!video.paused) draw(mediaTime);
    video.requestVideoFrameCallback(onFrame);
  });
  video.addEventListener("seeked", () => draw(video.currentTime));
  video.addEventListener("error", () => (failure.hidden = false));
  video.addEventListener("ended", playOn);
  signal.addEventListener("abort", () => {
    video.removeAttribute("src");
    video.load(); // lets go of its connection
  });

  function show(latest) {
    event = latest;
    const count = event.evidence.clips.length;
    while (parts.length < count) parts.add(new Option(`Part ${parts.length + 1}`, parts.length));
    parts.hidden = count < 2;
    playOn();
  }

  show(event);
  playFrom(event.start - LEAD_IN_S);
  const screen = el("div", { class: "stack" }, el("div", { class: "stage" }, video, layer, failure), tools);
  return { node: el("div", { class: "evidence" }, screen, el("figure", {}, loupe, caption)), show };
}
