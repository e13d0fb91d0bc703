// Where devices have been: a timeline of rooms, and a replay on the plan.

import { h, update } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { keepLoaded } from "../core/loading.js";
import { Pager, button, callout, card, empty, field, heading, linkButton, row, select } from "../core/widgets.js";
import { STATUS_NAMES, localTime, placeName } from "../core/words.js";
import { READABLE } from "./downloads.js";
import { replayPanel } from "./replay.js";
import { roomColours } from "./room-colours.js";
import { stayLength, stayTimes, timeline } from "./timeline.js";

const ALL_UP_TO = 20; // devices; a larger site starts with one
const SHORTEST_SECONDS = 120; // so that the axis has a tick
const REFRESH_MS = 15_000;
const PERIODS = [
  ["3600", "Last hour"],
  ["21600", "Last 6 hours"],
  ["86400", "Last 24 hours"],
  ["604800", "Last 7 days"],
  ["day", "A day…"],
];

/** `asked` is DEVICE?period=SECONDS or DEVICE?period=day&day=DATE, and any part may be missing. */
export function historyView(site, signal, asked = "") {
  const choice = parse(site, asked);
  const colour = roomColours(site.roomNames());
  const controls = h("div.filters");
  const [top, bottom] = [h("div.stack"), h("div.stack")];
  const pager = new Pager(8, draw);
  const replay = replayPanel(site, signal, (share) => top.style.setProperty("--played", share));
  replay.element.hidden = true;
  let [stays, period, refusal, shown] = [null, null, null, null];

  const erased = () => choice.device && !site.devices.has(choice.device);

  function query() {
    const device = choice.device || null;
    if (choice.period !== "day") return { device, start: site.now() - choice.period, end: site.now() };
    const day = new Date(`${choice.day}T00:00`);
    return { device, start: day / 1000, end: Math.min(site.now(), day.setDate(day.getDate() + 1) / 1000) };
  }

  function drawControls() {
    const set =
      (name) =>
      ({ target }) => {
        if (name !== "day" || target.value) choice[name] = target.value;
        history.replaceState(null, "", site.link("history", format(choice)));
        drawControls();
        reload();
      };
    const options = [["", "All devices"], ...site.sortedDevices().map(({ name, label }) => [name, label])];
    if (erased()) options.push([choice.device, `${choice.device} (erased)`]);
    const save = (format) => () => site.download("tables/history", { ...query(), ...READABLE, format });
    update(
      controls,
      field("Device", select(options, choice.device, { onchange: set("device") })),
      field("Period", select(PERIODS, choice.period, { onchange: set("period") })),
      choice.period === "day" &&
        field("Day", h("input", { type: "date", value: choice.day, max: today(site), onchange: set("day") })),
      h(
        "div.actions",
        button([icon("download"), "CSV"], save("csv")),
        button([icon("download"), "Excel"], save("xlsx")),
      ),
    );
  }

  function stayRow(stay) {
    const onclick = () => (replay.seek(stay.start), replay.element.scrollIntoView({ block: "nearest" }));
    const name = STATUS_NAMES[stay.status] ?? placeName(stay);
    return row(
      stay.start,
      h("button.link.covering", { onclick, title: "Replay this stay" }, name),
      stayTimes(stay, period),
      stayLength(stay, period),
    );
  }

  function draw() {
    const any = !refusal && stays.size > 0;
    replay.element.hidden = !any;
    if (refusal) update(top, callout("warn", refusal));
    else update(top, any ? card("Timeline", timeline(site, stays, period, colour, replay.seek)) : nothing(site));
    update(bottom, any && stays.size === 1 && card("Stays", pager.list([...stays.values()][0].toReversed(), stayRow)));
  }

  const reload = keepLoaded(
    signal,
    async () => {
      const [wanted, chosen] = [query(), format(choice)];
      try {
        const found = erased() ? [] : await site.get("history", wanted);
        const present = found.filter((stay) => stay.status !== "away" && wanted.start < wanted.end);
        const earliest = present.reduce((time, stay) => Math.min(time, stay.start), Infinity);
        period = { ...wanted, start: Math.max(wanted.start, Math.min(earliest, wanted.end - SHORTEST_SECONDS)) };
        [stays, refusal] = [Map.groupBy(present.length ? found : [], (stay) => stay.device), null];
        if (erased()) refusal = `There is no device ${choice.device}. It may have been erased, with its history.`;
        if (stays.size) replay.show(stays, period, chosen !== shown);
        shown = stays.size ? chosen : null;
      } catch (error) {
        if (error.status !== 422) throw error;
        refusal = error.message;
      }
      drawControls();
      draw();
    },
    REFRESH_MS,
  );

  drawControls();
  return h("div.page.wide.stack", heading("History", null, controls), h("div.past", top, replay.element, bottom));
}

function parse(site, asked) {
  const [device, query] = asked.split("?");
  const given = new URLSearchParams(`device=${device}&${query}`);
  const [period, day] = [given.get("period"), given.get("day")];
  const first = !asked && site.devices.size > ALL_UP_TO && site.sortedDevices()[0].name;
  return {
    device: first || given.get("device"),
    period: PERIODS.some(([value]) => value === period) ? period : "86400",
    day: Date.parse(`${day}T00:00`) ? day : today(site),
  };
}

function format({ device, period, day }) {
  return `${encodeURIComponent(device)}?${new URLSearchParams({ period, ...(period === "day" && { day }) })}`;
}

function today(site) {
  return localTime(site.now()).slice(0, 10);
}

function nothing(site) {
  const start = !site.devices.size && site.may("admin") && linkButton("Get started", site.link("setup"), "primary");
  const text = site.devices.size
    ? "Nobody was here then. Choose another period or device."
    : "It fills up once a device sends scans.";
  return h("div.card", empty("history", "No history", text, start));
}
