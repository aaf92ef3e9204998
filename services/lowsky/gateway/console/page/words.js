// Events, feeds, times and lengths, in an operator's words.

const UNKNOWN = "unidentified object";
const VERDICTS = {
  VERDICT_CONFIRMED: ["confirmed", "good"],
  VERDICT_RELABELLED: ["relabelled", "good"],
  VERDICT_DISMISSED: ["dismissed"],
};
const STATES = {
  FEED_STATE_RUNNING: ["running", "good"],
  FEED_STATE_DOWN: ["down", "bad"],
  FEED_STATE_FAILED: ["failed", "bad"],
  FEED_STATE_FINISHED: ["finished"],
  FEED_STATE_UPLOADING: ["uploading"],
};
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const nameOf = (label) => (label === "unknown" ? UNKNOWN : label);

export const labelOf = (name) => (name.trim().toLowerCase() === UNKNOWN ? "unknown" : name.trim());

export const titleOf = (event) => nameOf(event.label).replace(/^./, (letter) => letter.toUpperCase());

export const dateOf = (moment) => (moment ? CALENDAR.format(new Date(moment)) : "");

// The time of day alone, for today.
export function timeOf(moment) {
  const date = new Date(moment);
  return date.toDateString() === new Date().toDateString() ? CLOCK.format(date) : dateOf(moment);
}

export function durationOf(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (!minutes) return `${seconds.toFixed(1)} s`;
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const lengthOf = (metres) =>
  metres < 1000 ? `${Number(metres.toFixed(metres < 10 ? 1 : 0))} m` : `${Number((metres / 1000).toFixed(2))} km`;

export function routePlaceOf({ distance_m, line, chainage_m }) {
  if (distance_m === undefined) return "";
  return `${lengthOf(distance_m)} from ${line ?? "the line"} at km ${(chainage_m / 1000).toFixed(3)}`;
}

export function whereOf(event) {
  const bearing = "bearing" in event && `bearing ${Math.round(event.bearing) % 360}°`;
  return [event.feed, event.zone && `in ${event.zone}`, routePlaceOf(event) || bearing].filter(Boolean).join(" · ");
}

export const isWaiting = (event) => "alerted_at" in event && !event.acknowledged;

// Each is [text, tone].
export function marksOf(event) {
  const alert = [event.severity ? `${event.severity} alert` : "alert", isWaiting(event) ? "urgent" : "bad"];
  return [
    "alerted_at" in event && event.verdict !== "VERDICT_DISMISSED" && alert,
    VERDICTS[event.verdict],
    !event.closed && ["ongoing"],
    event.held && ["held"],
  ].filter(Boolean);
}

export function healthOf({ status }) {
  if (status.state === "FEED_STATE_RUNNING") {
    if (status.camera_fault) return [status.camera_fault, "bad"];
    if (status.shed_fps > 0.1 * status.received_fps) return ["shedding", "doubt"];
    if (status.received_fps && !status.processed_fps) return ["not analysed", "doubt"];
  }
  return STATES[status.state] ?? ["waiting", "doubt"];
}

export const isUpload = (feed) => feed.kind === "FEED_KIND_UPLOADED";
