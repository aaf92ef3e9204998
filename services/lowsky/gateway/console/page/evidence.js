// The best that there is to see of an event: its clips, or else its pictures, or else the live feed.

import { fileAddress } from "./api.js";
import { el, put } from "./dom.js";
import { player } from "./player.js";
import { livePreview } from "./preview.js";

function pictures(event) {
  const { snapshot, close_up } = event.evidence;
  const whole = el("div", { class: "stage" }, el("img", { alt: "Snapshot", src: fileAddress(event, snapshot) }));
  const close = close_up && el("img", { class: "loupe", alt: "Close-up", src: fileAddress(event, close_up) });
  const figure = close && el("figure", {}, close, el("figcaption", { class: "quiet" }, "Magnified"));
  return el("div", { class: close ? "evidence" : "evidence single" }, whole, figure);
}

function kindOf({ evidence, start, closed, photo }) {
  const clip = evidence?.clips.at(-1); // the first may hold only the lead-in
  if (clip && (clip.end > start || evidence.complete)) return "clips";
  if (!closed && !photo) return "live";
  if (evidence?.snapshot) return evidence.snapshot.sha256;
  return evidence?.complete ? "none" : "coming";
}

export function evidencePanel(signal) {
  const node = el("div", { class: "stack" });
  const note = (text) => el("p", { class: "card empty" }, text);
  let shown; // {kind, life, player}

  function show(event) {
    const kind = kindOf(event);
    if (kind === shown?.kind) return shown.player?.show(event);
    shown?.life.abort();
    shown = { kind, life: new AbortController() };
    const life = AbortSignal.any([signal, shown.life.signal]);
    if (kind === "clips") put(node, (shown.player = player(event, life)).node);
    else if (kind === "live") {
      put(node, livePreview(event.feed, life), el("p", { class: "quiet" }, "This is the feed now. The clip follows."));
    } else if (kind === "none") put(node, note("No evidence could be made."));
    else put(node, kind === "coming" ? note("The evidence is on its way.") : pictures(event));
  }
  return { node, show };
}
