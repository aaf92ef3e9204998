// Where an event is, among its camera, the route and the zones. North is up, and the event is in the middle.

import { call } from "./api.js";
import { button, el, put, svg } from "./dom.js";
import { flatAround, radians } from "./earth.js";
import { lengthOf } from "./words.js";

const [HALF_WIDTH, HALF_HEIGHT] = [175, 135];
const [LEAST_REACH_M, MOST_REACH_M] = [10, 7000]; // from the middle to the top
const BEARING_REACH_M = 500;
const TICK_GAP_PX = 110;
const OFF_SHEET_PX = 1000;

const roundUp = (least) => {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
};
const towards = ([x, y], bearing, length) =>
  [x + length * Math.sin(radians(bearing)), y - length * Math.cos(radians(bearing))];
const isOnSheet = ([x, y], margin = 0) => Math.abs(x) < HALF_WIDTH - margin && Math.abs(y) < HALF_HEIGHT - margin;
const line = (kind, ...points) => svg("polyline", { class: kind, points: points.join(" ") });
const dot = (kind, [cx, cy], r) => svg("circle", { class: kind, cx, cy, r });
const text = (words, [x, y], anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, words);
const pointsOf = ({ lats, lons }, place) => lats.map((lat, i) => place(lat, lons[i]));

function drawZones(zones, place) {
  return [...Map.groupBy(zones, ({ name }) => name)].map(([name, parts]) => {
    const rings = parts.map((ring) => pointsOf(ring, place));
    const shown = rings.flat().filter((point) => isOnSheet(point, 20));
    const middle = [0, 1].map((axis) => shown.reduce((sum, point) => sum + point[axis], 0) / shown.length);
    const d = rings.map((ring) => `M${ring.join(" ")}z`).join("");
    return [svg("path", { class: "zone", d }), shown.length > 0 && text(name, middle)];
  });
}

function drawRoute(part, place, scale) {
  const points = pointsOf(part, place);
  const step = roundUp(TICK_GAP_PX / scale);
  const ticks = [];
  for (let i = 1; i < points.length; i++) {
    const [from, to] = part.chainages_m.slice(i - 1, i + 1);
    const isJump = String(points[i - 1]) === String(points[i]);
    for (let at = step * Math.ceil(Math.min(from, to) / step); at < Math.max(from, to) && !isJump; at += step) {
      const share = (at - from) / (to - from);
      const [x, y] = [0, 1].map((axis) => points[i - 1][axis] * (1 - share) + points[i][axis] * share);
      if (isOnSheet([x, y])) ticks.push(dot("tick", [x, y], 4), text(`km ${at / 1000}`, [x - 8, y + 4], "end"));
    }
  }
  return [line("route", ...points), ticks];
}

function drawCamera(camera, at, event) {
  const { yaw, horizontal_fov: fov } = camera;
  const edges = fov && yaw != null && [-1, 0, 1].map((side) => towards(at, yaw + (side * fov) / 2, OFF_SHEET_PX));
  const end = "lat" in event ? [0, 0] : towards(at, event.bearing, OFF_SHEET_PX);
  return [
    edges && camera.pitch > -45 && svg("polygon", { class: "view", points: [at, ...edges].join(" ") }),
    line("sight", at, end),
    dot("camera", at, 4),
    text("camera", [at[0], at[1] + (end[1] > at[1] ? -10 : 18)]),
  ];
}

function drawThing(event, scale) {
  const heading = "heading" in event && line("heading", [0, 0], towards([0, 0], event.heading, 26));
  return [dot("error", [0, 0], (event.error_m ?? 0) * scale), heading, dot("thing", [0, 0], 5)];
}

function drawScale(scale) {
  const [metres, left, bottom] = [roundUp(40 / scale), 12 - HALF_WIDTH, HALF_HEIGHT - 12];
  const right = left + metres * scale;
  const bar = line("scale", [left, bottom - 5], [left, bottom], [right, bottom], [right, bottom - 5]);
  return [bar, text(lengthOf(metres), [left + 5, bottom - 7], "start")];
}

// `settings` are the feed's, if it is still there.
export function mapPanel(settings) {
  let event;
  let camera;
  let around = { route: [], zones: [] };
  let askedAt; // the place that `around` is for
  let zoom = 1;

  const viewBox = [-HALF_WIDTH, -HALF_HEIGHT, 2 * HALF_WIDTH, 2 * HALF_HEIGHT].join(" ");
  const sheet = svg("svg", { viewBox, role: "img", "aria-label": "Map" });
  const zoomer = (sign, name, factor) => button(sign, () => draw(factor), { "aria-label": name });
  const zoomers = el("nav", { class: "row" }, zoomer("+", "Zoom in", 0.5), zoomer("−", "Zoom out", 2));
  const node = el("div", { class: "map", hidden: true }, sheet, zoomers);
  const middle = () => [event, camera].find((each) => each.lat != null);

  function draw(factor = 1) {
    const flat = flatAround(middle()?.lat ?? 0, middle()?.lon ?? 0);
    const cameraM = camera.lat == null ? 0 : Math.hypot(...flat(camera.lat, camera.lon));
    const needed = 1.3 * Math.max(30, cameraM, event.error_m ?? 0, event.distance_m ?? 0);
    const usual = "lat" in event ? needed : BEARING_REACH_M;
    const reach = Math.min(Math.max(usual * zoom * factor, LEAST_REACH_M), MOST_REACH_M);
    const scale = HALF_HEIGHT / reach;
    zoom = reach / usual;
    const place = (lat, lon) => flat(lat, lon).map((metres, axis) => metres * (axis ? -scale : scale));
    const cameraAt = camera.lat == null ? !middle() && [0, 0] : place(camera.lat, camera.lon);
    put(
      sheet,
      drawZones(around.zones, place),
      around.route.map((part) => drawRoute(part, place, scale)),
      cameraAt && drawCamera(camera, cameraAt, event),
      "lat" in event && drawThing(event, scale),
      middle() && drawScale(scale),
      text("N ↑", [HALF_WIDTH - 10, 20 - HALF_HEIGHT], "end"),
    );
  }

  async function show(latest) {
    event = latest;
    camera = { ...settings?.camera, ...event.camera_pose };
    node.hidden = !("lat" in event || "bearing" in event);
    if (node.hidden) return;
    zoomers.hidden = !middle();
    draw();
    if (!settings || !middle()) return;
    const { lat, lon } = middle();
    if (askedAt && Math.hypot(...flatAround(lat, lon)(...askedAt)) < BEARING_REACH_M) return;
    around = await call("GetMap", { id: event.feed, lat, lon });
    askedAt = [lat, lon];
    draw();
  }
  return { node, show };
}
