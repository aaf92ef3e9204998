// The bar that shows, and sounds, while any alert waits to be acknowledged.

import { call, eventLink } from "./api.js";
import { connection, onRevision } from "./connection.js";
import { button, byId, el, put, update } from "./dom.js";
import { action } from "./notice.js";
import { keepFresh } from "./refresh.js";
import { play } from "./sound.js";
import { timeOf, titleOf, whereOf } from "./words.js";

const MOST = 100;

export const alarm = Object.assign(new EventTarget(), { waiting: [] });

export function startAlarm(signal) {
  const newest = el("a", { role: "alert" });
  const others = el("span");
  const all = button("", action(() => acknowledge(alarm.waiting)));
  const one = button("Acknowledge", action(() => acknowledge(alarm.waiting.slice(0, 1))), { class: "primary" });
  put(byId("alarm"), newest, others, el("div", { class: "row for-operators" }, all, one));

  const refresh = keepFresh(signal, async () => {
    const filter = { only_alerts: true, only_unacknowledged: true };
    const { events, next_page_token } = await call("ListEvents", { filter, page_size: MOST });
    alarm.waiting = events.toSorted((a, b) => new Date(b.alerted_at) - new Date(a.alerted_at));
    show(Boolean(next_page_token));
    alarm.dispatchEvent(new Event("change"));
  });

  async function acknowledge(events) {
    for (const { id } of events) await call("ReviewEvent", { id, action: "REVIEW_ACTION_ACKNOWLEDGE" });
    refresh();
  }

  function show(hasMore) {
    const [event, ...rest] = alarm.waiting;
    byId("alarm").hidden = !event;
    announce();
    if (!event) return;
    newest.href = eventLink(event.id);
    update(newest, el("strong", {}, titleOf(event)), " ", `${whereOf(event)} · ${timeOf(event.alerted_at)}`);
    others.textContent = `and ${hasMore ? "over " : ""}${rest.length} more`;
    all.textContent = hasMore ? `Acknowledge ${MOST}` : "Acknowledge all";
    others.hidden = all.hidden = !rest.length;
  }

  function announce() {
    const count = alarm.waiting.length;
    play(count ? "alert" : connection.isLost ? "lost" : undefined);
    const news = [connection.isLost && "No connection", count && `(${count}) ${titleOf(alarm.waiting[0])}`];
    document.title = [...news, "lowsky"].filter(Boolean).join(" · ");
  }

  connection.addEventListener("change", announce);
  // Any alert's revision counts, since a listing that is under way may still show it as waiting.
  onRevision(signal, (event) => (!event || "alerted_at" in event) && refresh());
}
