// A page of events that keeps itself up to date.

import { call, eventLink, fileAddress } from "./api.js";
import { onRevision } from "./connection.js";
import { badge, button, el, keyedList, update } from "./dom.js";
import { keepFresh } from "./refresh.js";
import { isWaiting, marksOf, timeOf, titleOf, whereOf } from "./words.js";

function eventRow({ id }) {
  const [thumbnail, text] = [el("div", { class: "thumbnail" }), el("div")];
  const node = el("a", { class: "event", href: eventLink(id) }, thumbnail, text);

  function show(event) {
    const picture = event.evidence?.close_up ?? event.evidence?.snapshot;
    const src = picture && fileAddress(event, picture);
    node.classList.toggle("waiting", isWaiting(event));
    update(thumbnail, src && el("img", { loading: "lazy", alt: "", src }));
    const time = el("time", { class: "quiet" }, timeOf(event.started_at));
    update(
      text,
      el("div", { class: "row" }, el("b", {}, titleOf(event)), time),
      el("p", { class: "quiet" }, whereOf(event)),
      el("div", { class: "row" }, marksOf(event).map(badge)),
    );
  }
  return { node, show };
}

export function eventList(signal, filter, { size, paged = false }) {
  const rows = el("div", { class: "card list" });
  const empty = el("p", { class: "card empty", hidden: true }, "No events");
  const show = keyedList(rows, eventRow);
  const tokens = [""]; // of each page up to the one shown
  let next = "";

  function turn(step) {
    step();
    newer.disabled = older.disabled = true;
    refresh();
    scrollTo(0, 0);
  }

  const newer = button("Newer", () => turn(() => tokens.pop()));
  const older = button("Older", () => turn(() => tokens.push(next)));
  const pager = el("div", { class: "row spread", hidden: true }, newer, older);
  const refresh = keepFresh(signal, async () => {
    const page_token = tokens.at(-1);
    const page = await call("ListEvents", { filter, page_size: size, page_token });
    if (page_token !== tokens.at(-1)) return;
    show(page.events);
    next = page.next_page_token;
    empty.hidden = page.events.length > 0;
    [newer.disabled, older.disabled] = [!page_token, !next];
    pager.hidden = !paged || !(page_token || next);
  });
  onRevision(signal, refresh);
  return el("div", { class: "stack" }, rows, empty, pager);
}
