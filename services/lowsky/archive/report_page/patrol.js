// The patrol report's controls.

const PRINTED_PX = [860, 660];
const byId = (id) => document.getElementById(id);

function showMap(canvas, data) {
  const sheet = new Sheet(canvas, data);
  const circle = ([x, y, error]) => [x - error, y - error, x + error, y + error];
  const flown = [...data.searched, ...data.flawed, ...data.path];
  const found = data.findings.filter(([, , , tone]) => tone !== "carried").map(circle);
  const everything = boundsOf([...flown, ...data.route, ...data.findings.map(circle), [0, 0]]);
  const flight = flown.length || found.length ? boundsOf([...flown, ...found]) : everything;
  const on = (target, type, act, options) =>
    target?.addEventListener(type, (event) => (act(event), sheet.redraw()), options);
  const fill = () => sheet.resize(canvas.clientWidth, canvas.clientHeight, devicePixelRatio);

  let onScreen = null; // the view to go back to, while the page is being printed
  fill();
  sheet.fit(flight);
  new ResizeObserver(() => onScreen || (fill(), sheet.draw())).observe(canvas);
  addEventListener("beforeprint", () => {
    onScreen ??= { x: sheet.x, y: sheet.y, scale: sheet.scale };
    sheet.resize(...PRINTED_PX, 2.5);
    sheet.fit(flight);
    sheet.draw();
  });
  on(window, "afterprint", () => {
    Object.assign(sheet, onScreen);
    onScreen = null;
    fill();
  });

  on(byId("zoom-in"), "click", () => sheet.zoom(2));
  on(byId("zoom-out"), "click", () => sheet.zoom(0.5));
  on(byId("fit-flight"), "click", () => sheet.fit(flight));
  on(byId("fit-route"), "click", () => sheet.fit(everything));
  on(canvas, "dblclick", (click) => sheet.zoom(2, click.offsetX, click.offsetY));
  on(canvas, "wheel", (wheel) => {
    if (document.activeElement !== canvas && !wheel.ctrlKey) return; // until it is clicked, the page scrolls
    wheel.preventDefault();
    sheet.zoom(2 ** Math.max(-1, Math.min(-wheel.deltaY / 200, 1)), wheel.offsetX, wheel.offsetY);
  }, { passive: false });
  on(canvas, "keydown", (press) => {
    const step = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] }[press.key];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[press.key];
    if (press.ctrlKey || press.metaKey || !(step || factor)) return;
    press.preventDefault();
    step ? sheet.move(...step) : sheet.zoom(factor);
  });

  const fingers = new Map();
  let dragged = 0;
  on(canvas, "pointerdown", (down) => {
    canvas.setPointerCapture(down.pointerId);
    fingers.set(down.pointerId, [down.offsetX, down.offsetY]);
    dragged = 0;
  });
  canvas.addEventListener("lostpointercapture", (up) => fingers.delete(up.pointerId));
  canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
    if (!fingers.has(pointerId)) return;
    const [lastX, lastY] = fingers.get(pointerId);
    const other = [...fingers].find(([id]) => id !== pointerId)?.[1];
    const span = (a, b) => Math.hypot(a - other[0], b - other[1]) + 1;
    other ? sheet.zoom(span(x, y) / span(lastX, lastY), ...other) : sheet.move(x - lastX, y - lastY);
    dragged += Math.hypot(x - lastX, y - lastY);
    fingers.set(pointerId, [x, y]);
    sheet.redraw();
  });
  canvas.addEventListener("click", (click) => {
    const mark = sheet.marks.find(([x, y]) => Math.hypot(x - click.offsetX, y - click.offsetY) < 1.5 * MARK_PX);
    if (!mark || dragged > 5) return;
    filters[0]?.click();
    location.hash = `finding-${mark[2]}`;
  });
  on(document, "click", ({ target: { dataset } }) => {
    if (dataset.mark) sheet.fit(boundsOf([circle(data.findings.find((each) => each[4] === dataset.mark))]));
    if (dataset.stretch) sheet.fit(data.unseen[dataset.stretch].box);
  });
  return sheet;
}

const filters = document.querySelectorAll("#findings nav button");
for (const filter of filters) {
  filter.addEventListener("click", () => {
    const wanted = Object.entries(filter.dataset);
    for (const each of filters) each.setAttribute("aria-pressed", each === filter);
    for (const card of document.querySelectorAll("#findings .finding")) {
      card.hidden = wanted.some(([key, value]) => card.dataset[key] !== value);
    }
  });
}
addEventListener("beforeprint", () => filters[0]?.click()); // paper wouldn't show that some were left out

const mapData = JSON.parse(byId("map-data").textContent);
const sheet = mapData && showMap(document.querySelector("canvas"), mapData);
