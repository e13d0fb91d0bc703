// Plays the past on the plan. Stays give the rooms; the fixes that are still kept add positions.

import { h, update } from "../core/dom.js";
import { keepLoaded, repeat } from "../core/loading.js";
import { iconButton, select } from "../core/widgets.js";
import { localTime, moment } from "../core/words.js";
import { FloorMap } from "../map/floor-map.js";

const TICK_MS = 200;
const FIXES_AT_ONCE = 5000;
const SPEEDS = ["1", "10", "60", "600"].map((speed) => [speed, `${speed}×`]);

/** Returns {element, show(stays, period, anew), seek(time)}, and calls `played(share)` as the time moves. */
export function replayPanel(site, signal, played) {
  const map = new FloorMap(site, signal, { floorChosen: draw });
  const toggle = h("span");
  const outside = h("p.problem", { role: "status" });
  const onchange = () => time.value && seekTyped(new Date(time.value) / 1000);
  const onkeydown = ({ key }) => key === "Enter" && showTime();
  const time = h("input", {
    type: "datetime-local",
    step: 1,
    "aria-label": "Go to",
    onchange,
    onkeydown,
    onblur: showTime,
  });
  const oninput = () => seek(slider.valueAsNumber + period.start);
  const slider = h("input", { type: "range", min: 0, step: "any", "aria-label": "Time", oninput });
  const speed = select(SPEEDS, "10", { "aria-label": "Speed" });
  map.element.append(h("div.player", toggle, slider, time, speed, outside));
  map.element.classList.add("replay");
  let [stays, period, at, playing] = [new Map(), null, 0, false];
  let loaded = null; // {period, from, to, fixes by device}

  const covered = () => loaded?.period === period && loaded.from <= at && at <= loaded.to;

  const loadFixes = keepLoaded(signal, async () => {
    if (!period || covered() || (site.model && !site.model.columns.includes("x"))) return;
    const [asked, from] = [period, at];
    const lead = Math.min(120, FIXES_AT_ONCE / 4 / stays.size); // for each device's fix before `from`
    const rows = await site.get("replay", { ...asked, start: from - lead, limit: FIXES_AT_ONCE });
    const to = rows.length < FIXES_AT_ONCE ? asked.end : Math.max(rows.at(-1).time, from + 1);
    loaded = { period: asked, from, to, fixes: Map.groupBy(rows, (fix) => fix.device) };
    draw();
  });

  function person([name, own]) {
    const stay = own.findLast(({ start }) => start <= at);
    if (stay?.status !== "located") return [];
    const last = loaded?.fixes.get(name)?.findLast(({ time }) => time <= at);
    // The stay has the room's present name.
    const fix = last?.time >= stay.start && last.fix.known ? { ...last.fix, room: stay.room } : stay;
    const { label = name, colour = 0 } = site.devices.get(name) ?? {};
    return [{ name, label, colour, fix }];
  }

  function draw() {
    if (!period) return;
    map.setPeople([...stays].flatMap(person), site.atlas);
    map.element.classList.toggle("blank", !map.scene);
    slider.value = at - period.start;
    slider.setAttribute("aria-valuetext", moment(at));
    // The field is left alone during typing, which passes through times that nobody means.
    if (document.activeElement !== time) showTime();
    update(toggle, iconButton(playing ? "pause" : "play", playing ? "Pause" : "Play", playOrPause));
    played((at - period.start) / (period.end - period.start));
  }

  function showTime() {
    time.value = localTime(at);
    update(outside);
  }

  function seekTyped(to) {
    seek(to);
    const within = Math.abs(to - at) < 1;
    update(outside, !within && `That is outside the period. The map shows ${moment(at)}.`);
  }

  function go(to) {
    at = Math.min(Math.max(to, period.start), period.end);
    playing &&= at < period.end;
    if (!covered()) loadFixes();
    draw();
  }

  function seek(to) {
    map.markers.clear(); // a jump in time leaves no trail
    map.markers.chosen = stays.size === 1 ? [...stays.keys()][0] : null;
    go(to);
  }

  function playOrPause() {
    playing = !playing;
    if (at >= period.end) seek(period.start);
    else draw();
  }

  /** Unless `anew`, this is the same choice a little later, and the player keeps its place. */
  function show(newStays, newPeriod, anew) {
    const atEnd = anew || !period || at === period.end;
    [stays, period] = [newStays, newPeriod];
    slider.max = period.end - period.start;
    playing &&= !anew;
    (anew ? seek : go)(atEnd ? period.end : at);
  }

  repeat(signal, TICK_MS, () => playing && go(at + (speed.value * TICK_MS) / 1000));
  return { element: map.element, show, seek };
}
