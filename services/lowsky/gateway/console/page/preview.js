// A feed's live picture, with its boxes. It is asked for only while it is on the screen.

import { call } from "./api.js";
import { el, put, svg } from "./dom.js";
import { fit, outline } from "./overlay.js";
import { sleep } from "./refresh.js";
import { nameOf } from "./words.js";

const FASTEST_MS = 250;
const PAGE_RATE = 24; // pictures a second, shared by all that are in view
const STALE_MS = 6000;

const inView = new Set();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
});

// `onPicture` gets each picture's {width, height}.
export function livePreview(feedId, signal, onPicture) {
  const [canvas, boxes] = [el("canvas"), svg("svg")];
  const cover = el("p", {}, "No live picture");
  const stage = el("div", { class: "stage" }, canvas, boxes, cover);
  let shown = { arrivedAt: "", at: -Infinity };

  async function fetchOne() {
    const { preview } = await call("GetPreview", { id: feedId });
    if (!preview) return;
    const bytes = Uint8Array.from(atob(preview.jpeg), (letter) => letter.charCodeAt(0));
    const picture = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
    Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
    picture.close();
    const unit = fit(boxes, preview);
    put(boxes, preview.tracked.map(({ box, label }) => outline(box, unit, nameOf(label))));
    if (preview.arrived_at !== shown.arrivedAt) shown = { arrivedAt: preview.arrived_at, at: performance.now() };
    onPicture?.(preview);
  }

  async function follow() {
    observer.observe(stage);
    while (!signal.aborted) {
      const pause = sleep(Math.max(FASTEST_MS, (1000 * inView.size) / PAGE_RATE));
      if (inView.has(stage) && !document.hidden) await fetchOne().catch(() => {}); // the cover tells of it
      cover.hidden = performance.now() - shown.at < STALE_MS;
      await pause;
    }
    observer.unobserve(stage);
    inView.delete(stage);
  }

  follow();
  return stage;
}
