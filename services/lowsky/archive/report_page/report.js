"use strict";
// One player serves every event, so a report with thousands of them loads no video until asked.

const LEAD_IN_S = 1;
const HOLD_S = 0.2; // a box outlasts a few frames without a sighting
const ROUNDING_S = 0.004; // recorded times are rounded, and may fall just after their frame

const byId = (id) => document.getElementById(id);
const player = byId("player");
const [stage, video, overlay, outline, loupe] =
  [".stage", "video", "svg", "rect", "canvas"].map((selector) => player.querySelector(selector));
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

let playback; // the open event: {start, clips}
let clip;
let shownTime = 0; // of the frame on screen, in the clip

function openEvent(card) {
  playback = JSON.parse(card.dataset.playback);
  byId("playing").textContent = card.querySelector("h3").textContent;
  byId("playing-source").textContent = card.querySelector(".name").textContent;
  const parts = playback.clips.length;
  byId("part").replaceChildren(...playback.clips.map((_, i) => new Option(`Part ${i + 1} of ${parts}`, i)));
  byId("part").hidden = parts < 2;
  player.showModal();
  playFrom(playback.start - LEAD_IN_S);
}

function playFrom(sourceTime) {
  const part = Math.max(0, playback.clips.findLastIndex((each) => each.start <= sourceTime));
  playPart(part, sourceTime - playback.clips[part].start);
}

function playPart(part, offset = 0) {
  clip = playback.clips[part];
  byId("part").value = part;
  byId("unplayable").hidden = true;
  stage.classList.remove("sighted");
  overlay.setAttribute("viewBox", `0 0 ${clip.width} ${clip.height}`);
  video.style.aspectRatio = `${clip.width} / ${clip.height}`;
  video.src = clip.path.split("/").map(encodeURIComponent).join("/");
  video.currentTime = Math.max(0, offset);
}

function show(time) {
  shownTime = time;
  draw();
}

function draw() {
  const time = clip.start + shownTime;
  byId("position").value = `${clock(time)} in the source`;
  const sighting = clip.boxes.findLast(([seen]) => seen <= time + ROUNDING_S);
  const sighted = sighting !== undefined && time - sighting[0] <= HOLD_S && isPressed(byId("boxes"));
  stage.classList.toggle("sighted", sighted);
  if (!sighted) return;

  const [, x, y, width, height] = sighting;
  const gap = clip.width / 150; // a tight outline would hide an object a few pixels wide
  const frame = { x: x - gap, y: y - gap, width: width + 2 * gap, height: height + 2 * gap };
  for (const [name, value] of Object.entries(frame)) outline.setAttribute(name, value);

  const side = Math.max(48, 1.5 * width, 1.5 * height);
  const [across, down] = [video.videoWidth / clip.width, video.videoHeight / clip.height];
  const [left, top] = [x + (width - side) / 2, y + (height - side) / 2];
  const context = loupe.getContext("2d");
  context.fillRect(0, 0, loupe.width, loupe.height);
  context.drawImage(video, left * across, top * down, side * across, side * down, 0, 0, loupe.width, loupe.height);
  // The loupe changes corner only when the object comes near it.
  if (x + width > 0.7 * clip.width) loupe.classList.add("left");
  else if (x < 0.3 * clip.width) loupe.classList.remove("left");
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// currentTime runs ahead of the picture. This callback gives the time of the frame itself.
video.requestVideoFrameCallback(function onFrame(_, { mediaTime }) {
  if (!video.paused || Math.abs(mediaTime - video.currentTime) < HOLD_S) show(mediaTime);
  video.requestVideoFrameCallback(onFrame);
});
// After a seek while paused, Chromium may skip that callback, or give it the frame from before the seek.
video.addEventListener("seeked", () => video.paused && show(video.currentTime));

video.addEventListener("ended", () => {
  const part = playback.clips.indexOf(clip) + 1;
  if (part < playback.clips.length) playPart(part, clip.end - playback.clips[part].start);
});
video.addEventListener("error", () => (byId("unplayable").hidden = false));
player.addEventListener("close", () => video.pause());
byId("first-seen").addEventListener("click", () => playFrom(playback.start));
byId("part").addEventListener("change", () => playPart(Number(byId("part").value)));
byId("slow").addEventListener("click", ({ target }) => {
  target.setAttribute("aria-pressed", !isPressed(target));
  video.playbackRate = video.defaultPlaybackRate = isPressed(target) ? 0.25 : 1;
});
byId("boxes").addEventListener("click", ({ target }) => {
  target.setAttribute("aria-pressed", !isPressed(target));
  draw();
});

document.querySelector("main").addEventListener("click", (click) => {
  if (!click.target.closest(".play")) return;
  click.preventDefault();
  openEvent(click.target.closest(".event"));
});

const filters = document.querySelectorAll("#others button");
for (const filter of filters) {
  filter.addEventListener("click", () => {
    const wanted = filter.dataset.label;
    for (const each of filters) each.setAttribute("aria-pressed", each === filter);
    for (const card of document.querySelectorAll("#others .event")) {
      card.hidden = wanted !== "" && card.dataset.label !== wanted;
    }
  });
}

addEventListener("beforeprint", () => (document.querySelector("details").open = true));
