// Numbers and times as people say them.

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "short" });
const EXACT_CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export const TIMEZONE = CLOCK.resolvedOptions().timeZone;
export const byName = new Intl.Collator([], { numeric: true }).compare;
export const clock = (time) => CLOCK.format(time * 1000);
export const exactClock = (time) => EXACT_CLOCK.format(time * 1000);
export const moment = (time) => (time == null ? "No date" : MOMENT.format(time * 1000));
export const percent = (share) => `${Math.round(share * 100)}%`;
export const metres = (length) => `${length.toFixed(1)} m`;
export const volts = (level) => `${level.toFixed(2)} V`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const days = (number) => count(Math.round(number * 10) / 10, "day");
export const bytes = (size) => (size < 1e9 ? `${Math.round(size / 1e6)} MB` : `${(size / 1e9).toFixed(1)} GB`);

/** Without case and accents, for searching. */
export const plain = (text) => text.toUpperCase().normalize("NFKD").replace(/\p{M}/gu, "");

/** As a field for a local date and time holds it: 2030-01-31T23:59:59. */
export function localTime(time) {
  const offset = new Date(time * 1000).getTimezoneOffset() * 60;
  return new Date((time - offset) * 1000).toISOString().slice(0, 19);
}

/** To the minute, and in hours however many, since time that is summed over devices is no calendar days. */
export function duration(seconds) {
  if (seconds < 59.5) return `${Math.max(0, Math.round(seconds))} s`;
  const minutes = Math.round(seconds / 60);
  return inUnits(60 * minutes, { h: 3600, min: 60 });
}

/** Coarser, for how long ago something was. */
export function age(seconds) {
  return seconds < 2 * 86_400 ? duration(seconds) : count(Math.round(seconds / 86_400), "day");
}

/** To the second, for a length of time that somebody has set. */
export function exactDuration(seconds) {
  return inUnits(Math.round(seconds), { d: 86_400, h: 3600, min: 60, s: 1 });
}

/** `units` hold their seconds, the longest first. */
function inUnits(seconds, units) {
  const parts = [];
  for (const [unit, length] of Object.entries(units)) {
    if (seconds >= length) parts.push(`${Math.floor(seconds / length).toLocaleString()} ${unit}`);
    seconds %= length;
  }
  return parts.join(" ");
}

/** From when to when. Without an end it is still going on. */
export function timeSpan({ start, end }) {
  if (end == null) return `${moment(start)} to now`;
  const sameDay = localTime(start).slice(0, 10) === localTime(end).slice(0, 10);
  return `${moment(start)} to ${sameDay ? clock(end) : moment(end)}`;
}

export function ago(seconds) {
  return seconds < 5 ? "just now" : `${age(seconds)} ago`;
}

export function floorName({ floor, building, name }) {
  const numbered = floor ? `Floor ${floor}` : "Ground floor";
  return building ? `${building}, ${name || numbered.toLowerCase()}` : name || numbered;
}

/** For a label, a fix or a stay. */
export function placeName(place) {
  return place.room ?? (place.x == null ? floorName(place) : `Point ${place.x.toFixed(1)}, ${place.y.toFixed(1)}`);
}

export const STATUS_NAMES = {
  unknown: "Unknown place",
  unlearned: "Not located yet",
  away: "Away",
  waiting: "No scans yet",
};
