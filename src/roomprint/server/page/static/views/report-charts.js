// The pictures of a report: devices present by the hour, and time in each room on the plan.

import { h, update } from "../core/dom.js";
import { card } from "../core/widgets.js";
import { clock, duration, localTime, moment } from "../core/words.js";
import { FloorMap } from "../map/floor-map.js";

const MOST_BARS = 200; // more hours are shown by the day
const TICKS = 4;
const DAY = new Intl.DateTimeFormat([], { day: "numeric", month: "short" });

export function occupancyChart(hours) {
  const daily = hours.length > MOST_BARS;
  const bars = daily ? byDay(hours) : hours;
  const most = Math.max(1, ...bars.map(({ peak }) => peak));
  const day = (time) => DAY.format(time * 1000);
  const bar = ({ start, mean, peak }) =>
    h(
      "span",
      { title: `${(daily ? day : moment)(start)}: ${mean.toFixed(1)} on average, ${peak} at most` },
      h("span.peak", { style: `height: ${(100 * peak) / most}%` }),
      h("span.mean", { style: `height: ${(100 * mean) / most}%` }),
    );
  const dated = hours.length > 25;
  // Among hours, a date stands under the middle of its day.
  const marks = dated && !daily ? bars.filter(({ start }) => new Date(start * 1000).getHours() === 12) : bars;
  const step = Math.ceil(marks.length / TICKS);
  const left = (mark) => (100 * (bars.indexOf(mark) + 0.5)) / bars.length;
  const tick = (mark, i) =>
    i % step === step >> 1 && h("span", { style: `left: ${left(mark)}%` }, (dated ? day : clock)(mark.start));
  const key = h("div.key", h("span", h("span.swatch.mean"), "Average"), h("span", h("span.swatch.peak"), "Most"));
  return card(
    [`Devices by ${daily ? "day" : "hour"}`, key],
    h(
      "div.chart",
      h("div.range", h("span", String(most)), h("span", "0")),
      h(
        "div.bars",
        { role: "img", "aria-label": `At most ${most} at once. The totals list each hour.` },
        bars.map(bar),
      ),
      h("div.axis", marks.map(tick)),
    ),
  );
}

function byDay(hours) {
  return [...Map.groupBy(hours, ({ start }) => localTime(start).slice(0, 10)).values()].map((own) => ({
    start: own[0].start,
    mean: own.reduce((sum, { mean }) => sum + mean, 0) / own.length,
    peak: Math.max(...own.map(({ peak }) => peak)),
  }));
}

/** `show(totals)` tints each room by its time. */
export function heatMap(site, signal) {
  let [seconds, most] = [new Map(), 0];
  const overlay = (pen, camera) => {
    for (const { room, points } of map.scene.shapes) {
      if (seconds.has(room))
        pen.path(camera.pixels(points), true).fill("device-3", 0.06 + (0.39 * seconds.get(room)) / most);
    }
  };
  const map = new FloorMap(site, signal, { overlay });
  const legend = h("div.legend");
  map.element.append(legend);
  map.element.classList.add("heat");
  map.element.hidden = true;

  function show(totals) {
    [seconds, most] = [new Map(totals.map((total) => [total.name, total.seconds])), totals[0]?.seconds];
    const scenes = site.atlas.scenes([]);
    const warm = (scene) => totals.some(({ name }) => scene?.rooms.has(name));
    map.element.hidden = !scenes.some(warm);
    map.setScenes(scenes);
    if (!warm(map.scene)) map.setScenes(scenes, scenes.find(warm)?.key);
    update(legend, h("span", "Time in each room: 0", h("span.ramp"), duration(most ?? 0)));
    map.repaint();
  }

  return { element: map.element, show };
}
