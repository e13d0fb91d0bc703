// A row of stays for each device.

import { h } from "../core/dom.js";
import { STATUS_NAMES, byName, clock, count, duration, placeName, timeSpan } from "../core/words.js";
import { swatch } from "./room-colours.js";

const MOST_ROWS = 40;
const MOST_IN_KEY = 24;
const THINNEST = 1 / 600; // of the period
const NAMED_FROM = 0.05;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440];
const WEEKDAY = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric" });

/** `stays` are by device. A click calls `seek(time)`. */
export function timeline(site, stays, { start, end }, colour, seek) {
  const share = (time) => (Math.min(Math.max(time ?? end, start), end) - start) / (end - start);
  const label = (name) => site.deviceLabel(name);
  const names = [...stays.keys()].sort((a, b) => byName(label(a), label(b)));

  function bars(own) {
    let from = share(own[0].start);
    return own.map((stay, i) => {
      // Stays too short to see lend their width to the next.
      const [left, right] = [from, share(stay.end)];
      if (right - left < THINNEST && i < own.length - 1) return null;
      from = right;
      if (stay.status === "away") return null;
      const name = STATUS_NAMES[stay.status] ?? placeName(stay);
      const located = stay.status === "located";
      const style = `left: ${100 * left}%; width: ${100 * (right - left)}%; ${located ? colour(name) : ""}`;
      const title = `${name}, ${timeSpan(stay)}`;
      if (!located) return h("span.hatched", { style, title });
      return h("span.tinted", { style, title }, right - left > NAMED_FROM && h("span", name));
    });
  }

  /** They lie over the stay, which goes on beneath. */
  function gaps(own) {
    return own
      .flatMap((stay) => stay.unobserved)
      .filter(([from, to]) => share(to) > share(from))
      .map(([from, to]) => {
        const style = `left: ${100 * share(from)}%; width: ${100 * (share(to) - share(from))}%`;
        return h("span.unobserved", { style, title: `Unobserved, ${timeSpan({ start: from, end: to })}` });
      });
  }

  function onclick({ currentTarget, clientX }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    seek(start + ((clientX - left) / width) * (end - start));
  }

  const spent = new Map();
  for (const stay of [...stays.values()].flat().filter(({ status }) => status === "located")) {
    const seconds = (share(stay.end) - share(stay.start)) * (end - start);
    spent.set(placeName(stay), (spent.get(placeName(stay)) ?? 0) + seconds);
  }
  const entries = [...spent]
    .sort((a, b) => b[1] - a[1])
    .map(([room, seconds]) => swatch(colour(room), room, h("small.muted", duration(seconds))));
  const anyGap = [...stays.values()].flat().some((stay) => stay.unobserved.length);
  const rest = entries.splice(MOST_IN_KEY);
  const line = (name) => [
    rowName(label(name)),
    h("div.track", { onclick }, bars(stays.get(name)), gaps(stays.get(name))),
  ];
  const tick = ([time, text]) => h("span", { style: `left: ${100 * share(time)}%` }, text);
  return [
    h("div.timeline", names.slice(0, MOST_ROWS).map(line), h("div.axis", ticks(start, end).map(tick))),
    names.length > MOST_ROWS &&
      h("p.muted", `The first ${MOST_ROWS} of ${names.length} devices. Choose one to see it.`),
    h(
      "div.key",
      entries,
      h("span", h("span.swatch.hatched"), "Unknown"),
      h("span", h("span.swatch"), "Away"),
      anyGap && h("span", h("span.swatch.unobserved"), "Unobserved"),
    ),
    rest.length > 0 && h("details", h("summary.muted", count(rest.length, "more room")), h("div.key", rest)),
  ];
}

/** When a stay was, and for how much of it nothing was listening. */
export function stayTimes(stay, period) {
  const within = ([from, to]) => Math.max(0, Math.min(to ?? Infinity, period.end) - Math.max(from, period.start));
  const unobserved = stay.unobserved.reduce((sum, gap) => sum + within(gap), 0);
  return timeSpan(stay) + (unobserved ? ` · ${duration(unobserved)} unobserved` : "");
}

/** How much of a stay lies in the period, which is what the totals count. */
export function stayLength(stay, period) {
  const [start, end] = [Math.max(stay.start, period.start), Math.min(stay.end ?? Infinity, period.end)];
  const cut = stay.start < start || stay.end > end;
  return h("span.muted.length", duration(end - start), cut && h("small", " in this period"));
}

/** Where space is short it is cut in the middle, since tags of a kind differ only at the end. */
function rowName(label) {
  const [, start, end] = label.match(/^(.*?)(\s?\S{0,5})$/su);
  return h("div.who", { title: label }, h("span", start), end);
}

/** Round local times, with their text. Each is judged by its own clock, which daylight saving time moves. */
function ticks(start, end) {
  const most = innerWidth < 760 ? 4 : 8;
  const step = TICK_MINUTES.find((minutes) => (end - start) / minutes / 60 <= most) ?? TICK_MINUTES.at(-1);
  const stride = 60 * Math.min(step, 15); // every time zone is whole quarters of an hour from UTC
  const inset = (end - start) / most / 2.5; // so that no text hangs over an end
  const found = [];
  for (let time = Math.ceil((start + inset) / stride) * stride; time < end - inset; time += stride) {
    const local = new Date(time * 1000);
    if ((60 * local.getHours() + local.getMinutes()) % step) continue;
    found.push([time, step === TICK_MINUTES.at(-1) ? WEEKDAY.format(local) : clock(time)]);
  }
  return found.filter((_, i) => i % Math.ceil(found.length / (most + 1)) === 0);
}
