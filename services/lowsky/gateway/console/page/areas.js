// Draws a feed's ignore masks and picture zones on its live picture, and saves them.

import { call } from "./api.js";
import { button, el, put, svg } from "./dom.js";
import { action } from "./notice.js";
import { fit } from "./overlay.js";
import { livePreview } from "./preview.js";

// An area is {corners} for a mask, and {name, corners} for a zone.
const areasIn = (settings) => [
  ...settings.gate.ignore.map((corners) => ({ corners })),
  ...Object.entries(settings.picture_zones)
    .map(([name, corners]) => ({ name, corners }))
    .toSorted((a, b) => a.name.localeCompare(b.name)),
];
const masksOf = (areas) => areas.filter(({ name }) => !name).map(({ corners }) => corners);
const zonesOf = (areas) => areas.filter(({ name }) => name).map(({ name, corners }) => [name, corners]);

// JSON is YAML too.
function yamlOf(areas) {
  const [masks, zones] = [masksOf(areas), zonesOf(areas)];
  return [
    "gate:",
    masks.length ? "  ignore:" : "  ignore: []",
    ...masks.map((corners) => `    - ${JSON.stringify(corners)}`),
    zones.length ? "picture_zones:" : "picture_zones: {}",
    ...zones.map(([name, corners]) => `  ${JSON.stringify(name)}: ${JSON.stringify(corners)}`),
  ].join("\n");
}

export function areaEditor(id, signal) {
  let feed;
  let areas = [];
  let size; // of the picture
  let draft; // {isZone, corners}, while one is being drawn

  const layer = svg("svg", { "aria-label": "Areas", onclick: addCorner });
  const stage = livePreview(id, signal, ({ width, height }) => {
    size = { width, height };
    draw();
  });
  stage.append(layer);

  const starters = [button("Ignore an area", () => begin(false)), button("Add a zone", () => begin(true))];
  const tools = el("div", { class: "row for-operators" }, starters);
  const name = el("input", { "aria-label": "Zone's name", placeholder: "Zone's name", pattern: ".*\\S.*", required: true });
  const finish = el("button", { class: "primary" }, "Save");
  const drafting = el(
    "form",
    { class: "row inline", hidden: true, onsubmit: action(saveDraft) },
    el("span", {}, "Click its corners in the picture."),
    name,
    finish,
    button("Undo a corner", () => setDraft({ ...draft, corners: draft.corners.slice(0, -1) })),
    button("Cancel", () => setDraft(undefined)),
  );
  const list = el("ul", { class: "stack" });
  const yaml = el("div", { class: "stack", hidden: true });
  const heading = el("div", { class: "row spread" }, el("h2", {}, "Areas"), tools);
  const panel = el("section", { class: "card stack" }, heading, drafting, list, yaml);

  function setDraft(next) {
    draft = next;
    draw();
  }

  function begin(isZone) {
    Object.assign(name, { value: "", hidden: !isZone, disabled: !isZone });
    setDraft({ isZone, corners: [] });
  }

  function addCorner({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(layer.getScreenCTM().inverse());
    const within = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
    draft.corners.push([within(x, size.width), within(y, size.height)]);
    draw();
  }

  async function saveDraft() {
    const area = { name: draft.isZone ? name.value.trim() : undefined, corners: draft.corners };
    if (area.name && areas.some((each) => each.name === area.name)) {
      throw new Error(`There is already a zone named ${area.name}.`);
    }
    await save([...areas, area]);
    setDraft(undefined);
  }

  // Zones in the site's common settings reach every feed by name, and can't be taken from one.
  const isCommon = (area) => area.name && !feed.declared && !Object.hasOwn(feed.settings?.picture_zones ?? {}, area.name);

  async function save(wanted) {
    if (feed.declared) {
      const words = "Nothing is saved yet: this feed is set in the site's file. Put these lines in its entry there.";
      put(yaml, el("p", {}, words), el("pre", {}, yamlOf(wanted))).hidden = false;
      showAreas(wanted);
      yaml.scrollIntoView({ block: "nearest" });
      return;
    }
    const own = wanted.filter((area) => !areas.includes(area) || !isCommon(area));
    const settings = { ...feed.settings, picture_zones: Object.fromEntries(zonesOf(own)) };
    if (masksOf(wanted).length !== masksOf(areas).length) settings.gate = { ...settings.gate, ignore: masksOf(wanted) };
    const updated = await call("UpdateFeed", { feed: { id, version: feed.version, settings }, update_mask: "settings" });
    await show(updated.feed);
  }

  function showAreas(shown) {
    areas = shown;
    const rows = areas.map((area, place) => {
      const remove = action(() => save(areas.filter((each) => each !== area)));
      const control = isCommon(area)
        ? el("span", { class: "quiet" }, "from the site's file")
        : button("Remove", remove, { class: "plain for-operators" });
      return el("li", { class: "row spread" }, area.name ? `Zone ${area.name}` : `Ignored area ${place + 1}`, control);
    });
    put(list, rows.length ? rows : el("li", { class: "quiet" }, "The whole picture is searched, and it has no zones."));
    draw();
  }

  function draw() {
    [tools.hidden, drafting.hidden] = [Boolean(draft), !draft];
    for (const starter of starters) starter.disabled = !size || !feed;
    finish.disabled = !draft || draft.corners.length < 3;
    layer.classList.toggle("drawing", Boolean(draft));
    if (!size) return;
    const unit = fit(layer, size);
    const shapes = areas.map(({ name, corners }, place) => {
      const [x, y] = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
      const text = svg("text", { x, y, "text-anchor": "middle" }, name ?? `ignored ${place + 1}`);
      return [svg("polygon", { class: name ? "zone" : "ignored", points: corners.join(" ") }), text];
    });
    const dots = draft?.corners.map(([cx, cy]) => svg("circle", { cx, cy, r: 4 * unit }));
    put(layer, shapes, draft && svg("polygon", { class: "draft", points: draft.corners.join(" ") }), dots);
  }

  async function show(latest) {
    if (feed && Number(latest.version) <= Number(feed.version) && latest.added_at === feed.added_at) return;
    const { settings } = await call("DescribeFeed", { id });
    feed = latest;
    yaml.hidden = true;
    finish.textContent = feed.declared ? "Done" : "Save";
    showAreas(areasIn(settings));
  }

  draw();
  return { node: [stage, panel], show };
}
