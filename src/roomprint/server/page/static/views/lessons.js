// How lessons are going, and how they ended: in full where one teaches, and as a bar on every other view.

import { h, update } from "../core/dom.js";
import { button, callout, iconButton, meter } from "../core/widgets.js";
import { ago, count, duration, placeName } from "../core/words.js";

const [LEAST_OVERDUE, MOST_OVERDUE] = [20, 60]; // seconds beyond the usual interval, which pause a lesson on the server
const SLOW_SECONDS = 20; // between new scans
const TOLD_SECONDS = 86_400;
const THROTTLED = "On Android it goes faster with Wi-Fi scan throttling turned off, in the developer options.";

export const inLesson = ({ learning }) => learning?.state === "running" || learning?.state === "paused";

/** Endings are told until they are dismissed in this browser, which remembers the newest such lesson's start. */
const dismissed = {
  get: (site) => Number(localStorage.getItem(`roomprint.lessons.${site.name}`)),
  set: (site, started) => localStorage.setItem(`roomprint.lessons.${site.name}`, started),
};

/** The devices that are being taught with, and the one whose lesson was the last, if that has ended. */
function toTell(site) {
  const taught = [...site.devices.values()].filter((device) => device.learning);
  const last = taught.sort((a, b) => a.learning.started - b.learning.started).at(-1);
  const fresh = last?.learning.started > Math.max(dismissed.get(site), site.now() - TOLD_SECONDS);
  return taught.filter((device) => inLesson(device) || (device === last && fresh));
}

export function lessonCards(site, redraw) {
  return toTell(site).map((device) => (inLesson(device) ? progress(site, device) : ending(site, device, redraw)));
}

export function showLessonBar(site, signal) {
  const bar = document.getElementById("lessons");

  function line(device) {
    const { label, count: taken, target } = device.learning;
    if (!inLesson(device)) return ending(site, device, draw);
    const resting = paused(site, device);
    const text = `${resting ? "Paused" : "Learning"} ${placeName(label)}: ${taken} of ${target} scans from ${device.label}`;
    const link = h("a", { href: site.link("survey"), "aria-live": "off" }, text);
    const doubt = resting && device.learning.why === "elsewhere" && h("span", "It seems to have left.");
    return h(
      "div.lesson-line",
      { key: device.name },
      !resting && h("span.pulse"),
      h("span", link, " ", doubt),
      controls(site, device),
    );
  }

  function draw() {
    update(bar, site.may("learn") && !document.querySelector(".teach") && toTell(site).map(line));
  }

  site.on("devices changed", signal, draw);
  signal.addEventListener("abort", () => update(bar));
  draw();
}

/** The server pauses at the next scan, since the gap may yet be filled from the scanner's buffer. */
function paused(site, { learning, interval, seen }) {
  const silence = site.now() - Math.max(learning.heard ?? Infinity, seen ?? 0);
  const overdue = interval == null ? MOST_OVERDUE : Math.min(Math.max(2 * interval, LEAST_OVERDUE), MOST_OVERDUE);
  return learning.state === "paused" || (learning.pauses && silence > interval + overdue);
}

function arriving(site, { seen, interval }) {
  return site.now() - seen <= Math.max(SLOW_SECONDS, 2 * interval);
}

function whyPaused(site, device) {
  const { label, why, seems } = device.learning;
  const name = placeName(label);
  if (why === "elsewhere") {
    const sign = seems ? `Its scans look like ${seems} now` : "Its scans look like another place now";
    return `${sign}, so the last ones were left out. Resume when it is in ${name}.`;
  }
  if (!arriving(site, device)) {
    const since = device.seen ? `Its scans stopped ${ago(site.now() - device.seen)}.` : "It sends no scans.";
    return `${since} Start the scanner, go back to ${name}, and resume.`;
  }
  return `Its scans stopped for a while, so it may have been carried elsewhere. Go back to ${name}, and resume.`;
}

function controls(site, device) {
  const query = { device: device.name };
  return h(
    "div.actions",
    paused(site, device) &&
      button("Resume", () => site.change("POST", "learning/resume", undefined, query), "small.primary"),
    button("Stop", () => site.change("DELETE", "learning", undefined, query), "small"),
  );
}

function progress(site, device) {
  const { label, count: taken, target, started, advanced, heard } = device.learning;
  const resting = paused(site, device);
  const waited = site.now() - (advanced ?? started);
  const pace = taken > 1 ? (advanced - started) / taken : device.interval;
  const stalled = waited > Math.max(10, 3 * pace);
  const repeats = arriving(site, device) && heard > (advanced ?? started) + 1;
  const left = pace > 0 && !stalled && !resting ? `, about ${duration(pace * (target - taken))} to go` : "";
  const how = label.x == null ? "Walk slowly around the room." : "Stay there and turn slowly.";
  const name = placeName(label);
  return h(
    "div.spell",
    { key: device.name },
    h(
      "header",
      h("h3", !resting && h("span.pulse"), `${resting ? "Paused" : "Learning"} ${name}`),
      controls(site, device),
    ),
    meter(taken / target, "Scans taken"),
    h("p", { "aria-live": "off" }, h("strong", `${taken} of ${target} scans`), ` from ${device.label}${left}`),
    resting
      ? callout("warn", whyPaused(site, device))
      : [
          h("p.muted", `${how} It stops by itself.`),
          stalled &&
            h(
              "p",
              { "aria-live": "off" },
              `No new scan for ${duration(waited)}. `,
              repeats
                ? `Its last scan, ${ago(site.now() - heard)}, repeated an old one.`
                : "Check that the scanner is running.",
            ),
          (pace > SLOW_SECONDS || (repeats && waited > SLOW_SECONDS)) && h("p.muted", THROTTLED),
        ],
    device.scans > 0 && !device.heard && callout("warn", "Its scans hear nothing. Turn on Wi-Fi and location."),
  );
}

function ending(site, { learning }, redraw) {
  const { label, count: taken, state, session, started } = learning;
  const name = placeName(label);
  const review = session && site.may("admin") && h("a", { href: site.link("survey", session) }, "Review");
  const close = iconButton("close", "Dismiss", () => (dismissed.set(site, started), redraw()));
  const tell = (tone, text) => callout(tone, h("div.spread", h("span", `${text} `, review), close));
  if (state !== "enough")
    return tell(
      "warn",
      `${state === "stopped" ? "Stopped" : "Time ran out"} after ${count(taken, "scan")} of ${name}.`,
    );
  if (site.rooms.find((room) => room.name === label.room)?.enough) return tell("good", `${name} has enough scans.`);
  return tell(
    "good",
    `Took ${count(taken, "scan")} ${label.x != null && label.room ? "at a point in" : "of"} ${name}.`,
  );
}
