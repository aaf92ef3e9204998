// A layer over a picture, which is drawn on in the picture's own pixels.

import { svg } from "./dom.js";

const TEXT_PX = 13;
const GAP_PX = 6; // a tight outline would hide an object a few pixels wide

// Returns how many of the picture's pixels one of the screen's covers.
export function fit(layer, { width, height }) {
  const unit = Math.max(width / (layer.clientWidth || width), height / (layer.clientHeight || height));
  layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
  layer.setAttribute("font-size", TEXT_PX * unit);
  return unit;
}

export function outline({ x, y, width, height }, unit, name) {
  const gap = GAP_PX * unit;
  const isAtTop = y < 2 * gap + TEXT_PX * unit;
  const baseline = isAtTop ? y + height + gap + TEXT_PX * unit : y - 2 * gap;
  return [
    svg("rect", { x: x - gap, y: y - gap, width: width + 2 * gap, height: height + 2 * gap }),
    name && svg("text", { x: x + width / 2, y: baseline, "text-anchor": "middle" }, name),
  ];
}
