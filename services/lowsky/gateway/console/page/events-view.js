// All events, with filters. The filters are in the page's address, so a view can be bookmarked.

import { call } from "./api.js";
import { choice, el, field, put } from "./dom.js";
import { eventList } from "./event-list.js";
import { action } from "./notice.js";
import { labelOf } from "./words.js";

const KINDS = [
  ["", "Everything", {}],
  ["alerts", "Alerts", { only_alerts: true }],
  ["held", "Held", { only_held: true }],
  ["silencing", "Silenced spots", { only_silencing: true }],
];
const REVIEWS = [
  ["", "Any", {}],
  ["unacknowledged", "Not acknowledged", { only_unacknowledged: true }],
  ["undecided", "No verdict yet", { only_without_verdict: true }],
  ["confirmed", "Confirmed", { verdict: "VERDICT_CONFIRMED" }],
  ["relabelled", "Relabelled", { verdict: "VERDICT_RELABELLED" }],
  ["dismissed", "Dismissed", { verdict: "VERDICT_DISMISSED" }],
];
const SEVERITIES = [
  ["", "Any"],
  ...["low", "medium", "high"].map((each) => [each, `${each} or worse`]),
  ["critical", "critical"],
];

function filterOf({ feed, label = "", zone, severity, kind, review, since, until }) {
  const meaning = (options, value) => options.find(([each]) => each === value)?.[2];
  const moment = (text) => (text ? new Date(text).toISOString() : undefined);
  const times = { since: moment(since), until: moment(until) };
  return { feed, label: labelOf(label), zone, severity, ...times, ...meaning(KINDS, kind), ...meaning(REVIEWS, review) };
}

export function eventsView(signal, query) {
  const [feeds, results] = [el("datalist", { id: "feed-names" }), el("div")];
  const text = (name, more) => el("input", { name, placeholder: "Any", autocomplete: "off", ...more });
  const form = el(
    "form",
    { class: "filters", onchange: action(async () => search()) },
    field("Show", choice({ name: "kind" }, KINDS)),
    field("Review", choice({ name: "review" }, REVIEWS)),
    field("Feed", text("feed", { list: feeds.id })),
    field("Label", text("label")),
    field("Zone", text("zone")),
    field("Severity", choice({ name: "severity" }, SEVERITIES)),
    field("From", text("since", { type: "datetime-local" })),
    field("Until", text("until", { type: "datetime-local" })),
  );
  for (const control of form.elements) control.value = query.get(control.name) ?? "";
  let listing;

  function search() {
    const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", chosen.size ? `#/events?${chosen}` : "#/events");
    listing?.abort();
    listing = new AbortController();
    const filter = filterOf(Object.fromEntries(chosen));
    put(results, eventList(AbortSignal.any([signal, listing.signal]), filter, { size: 50, paged: true }));
  }

  search();
  call("ListFeeds").then(
    (listed) => put(feeds, listed.feeds.map(({ id }) => new Option(id))),
    () => {}, // they are only suggestions
  );
  const open = query.size > 0 || innerWidth > 600;
  const filters = el("details", { class: "card", open }, el("summary", {}, "Filters"), form, feeds);
  return el("div", { class: "stack narrow" }, filters, results);
}
