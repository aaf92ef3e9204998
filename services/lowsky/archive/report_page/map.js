"use strict";
// Draws the patrol's map on a canvas. Places are in Web Mercator metres, east and south of the data's origin.

const RADIUS_M = 6378137;
const WORLD_M = 2 * Math.PI * RADIUS_M;
const TILE_PX = 256;
const DEEPEST_TILE = 19;
const KEPT_TILES = 400;
const TICK_GAP_PX = 90;
const MARK_PX = 10;
const FONT = "system-ui, sans-serif";

function boundsOf(lines) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const line of lines) {
    line.forEach((value, i) => {
      box[i % 2] = Math.min(box[i % 2], value);
      box[2 + (i % 2)] = Math.max(box[2 + (i % 2)], value);
    });
  }
  return box;
}

// The first of 1, 2, 5, 10, 20... that is at least this.
function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

class Sheet {
  x = 0; // the place at the centre
  y = 0;
  scale = 1; // pixels per Mercator metre
  marks = []; // those drawn with their names: [x, y, name] in pixels
  #tiles = new Map();
  #due = false;

  constructor(canvas, data) {
    this.data = data;
    this.pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const names = "paper route corridor unseen path searched flawed critical high medium low plain gone carried";
    this.colours = Object.fromEntries(names.split(" ").map((name) => [name, style.getPropertyValue(`--${name}`)]));
    for (const layer of ["route", "unseen", "path", "searched", "flawed"]) {
      for (const line of data[layer]) line.box = boundsOf([line]);
    }
  }

  resize(width, height, density) {
    Object.assign(this, { width, height });
    Object.assign(this.pen.canvas, { width: width * density, height: height * density });
    this.pen.scale(density, density);
  }

  fit([left, top, right, bottom]) {
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
    const least = 60; // metres
    this.scale = 0.8 * Math.min(this.width / Math.max(right - left, least), this.height / Math.max(bottom - top, least));
  }

  move(across, down) {
    this.x -= across / this.scale;
    this.y -= down / this.scale;
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    this.move(this.width / 2 - x, this.height / 2 - y);
    this.scale = Math.min(Math.max(this.scale * factor, TILE_PX / WORLD_M), 40);
    this.move(x - this.width / 2, y - this.height / 2);
  }

  toScreen(x, y) {
    return [(x - this.x) * this.scale + this.width / 2, (y - this.y) * this.scale + this.height / 2];
  }

  pixelsPerMetre(y = this.y) {
    return this.scale * Math.cosh((y + this.data.origin[1]) / RADIUS_M);
  }

  redraw() {
    if (!this.#due) requestAnimationFrame(() => this.draw());
    this.#due = true;
  }

  draw() {
    const { pen, data, colours } = this;
    this.#due = false;
    pen.fillStyle = colours.paper;
    pen.fillRect(0, 0, this.width, this.height);
    if (data.tiles) this.#drawTiles();
    pen.lineJoin = "round";
    for (const layer of ["flawed", "searched"]) {
      this.#trace(data[layer]);
      pen.fillStyle = colours[layer];
      pen.fill("evenodd");
    }
    const corridor = 2 * data.corridor_m * this.pixelsPerMetre();
    if (corridor > 3) this.#stroke(data.route, colours.corridor, corridor);
    this.#stroke(data.unseen, colours.unseen, 7);
    this.#stroke(data.route, colours.route, 1.5);
    this.#stroke(data.path, colours.path, 1.25, [5, 4]);
    this.#drawTicks();
    this.#drawFindings();
    this.#drawScaleAndNorth();
  }

  #shows(x, y, margin) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  // Leaves out lines that are off the sheet, and corners within a pixel of the last. A stroke, which has a
  // margin, also skips its own parts that are off the sheet: dashing them would take far longer than the rest.
  #trace(lines, margin = 0) {
    const isOff = (one, other, size) => Math.max(one, other) < -margin || Math.min(one, other) > size + margin;
    this.pen.beginPath();
    for (const line of lines) {
      const [[left, top], [right, bottom]] = [this.toScreen(...line.box), this.toScreen(...line.box.slice(2))];
      if (isOff(left, right, this.width) || isOff(top, bottom, this.height)) continue;
      let [lastX, lastY] = this.toScreen(line[0], line[1]);
      let skipping = true;
      for (let i = 2; i < line.length; i += 2) {
        const [x, y] = this.toScreen(line[i], line[i + 1]);
        if (Math.abs(x - lastX) + Math.abs(y - lastY) < 1 && i < line.length - 2) continue;
        const wasSkipping = skipping;
        skipping = margin && (isOff(x, lastX, this.width) || isOff(y, lastY, this.height));
        if (wasSkipping && !skipping) this.pen.moveTo(lastX, lastY);
        if (!skipping) this.pen.lineTo(x, y);
        [lastX, lastY] = [x, y];
      }
    }
  }

  #stroke(lines, colour, width, dashes = []) {
    this.#trace(lines, width);
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    this.pen.setLineDash(dashes);
    this.pen.stroke();
    this.pen.setLineDash([]);
  }

  #label(text, x, y, align = "center") {
    const { paper, route } = this.colours;
    Object.assign(this.pen, { font: `12px ${FONT}`, textAlign: align, textBaseline: "middle" });
    Object.assign(this.pen, { strokeStyle: paper, lineWidth: 3, fillStyle: route });
    this.pen.strokeText(text, x, y);
    this.pen.fillText(text, x, y);
  }

  #drawTicks() {
    const step = roundUp(TICK_GAP_PX / this.pixelsPerMetre());
    const labelled = [];
    for (const [east, south, direction, chainage] of this.data.ticks) {
      if (chainage % step) continue;
      const [x, y] = this.toScreen(east, south);
      if (!this.#shows(x, y, 0) || labelled.some(([a, b]) => Math.abs(x - a) < 60 && Math.abs(y - b) < 24)) continue;
      labelled.push([x, y]);
      const side = Math.cos(direction) < 0 ? -1 : 1; // below the line
      const [across, down] = [-side * Math.sin(direction), side * Math.cos(direction)];
      Object.assign(this.pen, { strokeStyle: this.colours.route, lineWidth: 1.5 });
      this.pen.stroke(new Path2D(`M${x - 6 * across} ${y - 6 * down}l${12 * across} ${12 * down}`));
      const align = across > 0.4 ? "left" : across < -0.4 ? "right" : "center";
      this.#label(`km ${chainage / 1000}`, x + 10 * across, y + 16 * down, align);
    }
  }

  // They come worst first. Where marks would overlap, the worst is named and the others are dots.
  #drawFindings() {
    const { pen } = this;
    const named = [];
    const dotted = new Set();
    for (const [east, south, error, tone, name] of this.data.findings) {
      const [x, y] = this.toScreen(east, south);
      const radius = error * this.pixelsPerMetre(south);
      if (!this.#shows(x, y, radius + MARK_PX)) continue;
      Object.assign(pen, { fillStyle: this.colours[tone], strokeStyle: this.colours[tone], lineWidth: 1 });
      if (radius > 4) {
        this.#disc(x, y, radius);
        pen.stroke();
        pen.globalAlpha = radius < 100 ? 0.12 : 0.03;
        pen.fill();
        pen.globalAlpha = 1;
      }
      const half = Math.max(MARK_PX, 3.5 * name.length + 4);
      const spot = `${Math.round(x / 3)} ${Math.round(y / 3)}`;
      if (named.every((mark) => Math.abs(x - mark[0]) > half + mark[4] || Math.abs(y - mark[1]) > 2 * MARK_PX)) {
        named.push([x, y, name, tone, half]);
      } else if (!dotted.has(spot)) {
        dotted.add(spot);
        this.#disc(x, y, 3);
        pen.fill();
      }
    }
    Object.assign(pen, { font: `bold 11px ${FONT}`, textAlign: "center", textBaseline: "middle", lineWidth: 1.5 });
    for (const [x, y, name, tone, half] of named) {
      const isEarlier = tone === "gone" || tone === "carried";
      const [fill, ink] = isEarlier ? ["#fff", this.colours[tone]] : [this.colours[tone], "#fff"];
      Object.assign(pen, { fillStyle: fill, strokeStyle: ink });
      pen.beginPath();
      pen.roundRect(x - half, y - MARK_PX, 2 * half, 2 * MARK_PX, MARK_PX);
      pen.fill();
      pen.stroke();
      pen.fillStyle = ink;
      pen.fillText(name, x, y + 0.5);
    }
    this.marks = named;
  }

  #disc(x, y, radius) {
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
  }

  #drawScaleAndNorth() {
    const metres = roundUp(60 / this.pixelsPerMetre());
    const bar = new Path2D(`M16 ${this.height - 22}v6h${metres * this.pixelsPerMetre()}v-6`);
    const arrow = new Path2D(`M${this.width - 26} 32l7 22l-7 -5l-7 5z`);
    for (const [strokeStyle, lineWidth] of [[this.colours.paper, 5], [this.colours.route, 1.5]]) {
      Object.assign(this.pen, { strokeStyle, lineWidth }).stroke(bar);
      this.pen.stroke(arrow);
    }
    this.#label(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 22, this.height - 27, "left");
    this.#label("N", this.width - 26, 20);
    this.pen.fill(arrow);
  }

  #drawTiles() {
    const zoom = Math.min(Math.max(Math.round(Math.log2((this.scale * WORLD_M) / TILE_PX)), 0), DEEPEST_TILE);
    const count = 2 ** zoom;
    const side = (this.scale * WORLD_M) / count;
    const [left, top] = this.toScreen(...this.data.origin.map((origin) => -WORLD_M / 2 - origin));
    for (let row = Math.max(Math.floor(-top / side), 0); row < count && top + row * side < this.height; row++) {
      for (let column = Math.floor(-left / side); left + column * side < this.width; column++) {
        const values = { z: zoom, x: ((column % count) + count) % count, y: row, "-y": count - 1 - row };
        const tile = this.#tile(this.data.tiles.replace(/{(.*?)}/g, (_, name) => values[name]));
        if (tile.naturalWidth) this.pen.drawImage(tile, left + column * side, top + row * side, side + 0.5, side + 0.5);
      }
    }
  }

  #tile(src) {
    if (!this.#tiles.has(src)) {
      if (this.#tiles.size >= KEPT_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
      this.#tiles.set(src, Object.assign(new Image(), { onload: () => this.redraw(), src }));
    }
    return this.#tiles.get(src);
  }
}
