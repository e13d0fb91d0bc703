// Time, visits and occupancy over a period: a chart, a heat map and a table.

import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { Pager, button, callout, card, empty, field, heading, row, segments, select } from "../core/widgets.js";
import { TIMEZONE, duration, localTime, moment } from "../core/words.js";
import { READABLE, tableButtons } from "./downloads.js";
import { heatMap, occupancyChart } from "./report-charts.js";
import { scopeOf, whereField, whoField } from "./scope.js";
import { stayLength, stayTimes } from "./timeline.js";

const REFRESH_MS = 60_000;
const TABLE_ROWS = 12;
const PERIODS = [
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["dates", "Dates…"],
];
const TABLES = Object.entries({ room: "Room", zone: "Zone", device: "Device", group: "Group", hour: "Hour" });

/** `asked` is the choice, as a query. */
export function reportsView(site, signal, asked = "") {
  const usual = { period: "1", from: daysAgo(site, 6), to: daysAgo(site, 0), where: "", who: "", by: "room" };
  const choice = { ...usual, ...Object.fromEntries(new URLSearchParams(asked)) };
  if (!PERIODS.some(([value]) => value === choice.period)) choice.period = usual.period;
  if (!TABLES.some(([value]) => value === choice.by)) choice.by = usual.by;
  const [controls, top, table, visitors] = [h("div.filters"), h("div.stack"), h("div"), h("div")];
  const heat = heatMap(site, signal);
  const pager = new Pager(8, draw);
  let [zones, report, stays, refusal, shownRows] = [{}, null, null, null, TABLE_ROWS];

  function query() {
    const dates = choice.period === "dates";
    const [start, end] = dates ? [choice.from, choice.to] : [daysAgo(site, choice.period - 1), daysAgo(site, 0)];
    return { start, end, timezone: TIMEZONE, ...scopeOf(choice) };
  }

  function choose(name, value) {
    [choice[name], shownRows] = [value, TABLE_ROWS];
    const changed = Object.entries(choice).filter(([key, chosen]) => chosen !== usual[key]);
    history.replaceState(null, "", site.link("reports", new URLSearchParams(changed)));
    if (name === "by") return draw();
    drawControls();
    reload();
  }

  function drawControls() {
    const on = (name) => ({ onchange: ({ target }) => choose(name, target.value || usual[name]) });
    const date = (label, name) => field(label, h("input", { type: "date", value: choice[name], ...on(name) }));
    update(
      controls,
      whereField(site, zones, choice.where, "Anywhere", on("where")),
      whoField(site, choice.who, on("who")),
      field("Period", select(PERIODS, choice.period, on("period"))),
      choice.period === "dates" && [date("From", "from"), date("To", "to")],
    );
  }

  function tableCard() {
    const { heads, lines } = tabulate(site, report, choice.by);
    const line = ([name, ...cells]) =>
      h(
        "tr",
        h("th", { scope: "row" }, name),
        cells.map((cell) => h("td", cell)),
      );
    const more = () => ((shownRows *= 5), draw());
    return card(
      ["Totals", tableButtons(site, "Totals", "report", { ...query(), ...READABLE, by: choice.by })],
      segments("Totals by", TABLES, choice.by, (by) => choose("by", by)),
      lines.length
        ? h(
            "table.totals",
            h(
              "thead",
              h(
                "tr",
                heads.map((head) => h("th", head)),
              ),
            ),
            h("tbody", lines.slice(0, shownRows).map(line)),
          )
        : h("p.muted", "Nobody was in a zone. Zones are made under Settings, Events."),
      lines.length > shownRows && button(`Show more (${lines.length - shownRows} left)`, more, "quiet.small"),
    );
  }

  function stayRow(stay) {
    const when = (choice.where.startsWith("zone") ? `${stay.room} · ` : "") + stayTimes(stay, report);
    return row(`${stay.device} ${stay.start}`, site.deviceLabel(stay.device), when, stayLength(stay, report));
  }

  function draw() {
    const any = !refusal && report.rooms.length > 0;
    const nothing = h("div.card", empty("reports", "Nobody was there then", "Choose another period, place or device."));
    update(top, refusal ? callout("warn", refusal) : any ? occupancyChart(report.hours) : nothing);
    heat.show(any ? report.rooms : []);
    update(table, any && tableCard());
    const listed = typeof stays === "string" ? h("p.muted", stays) : stays && pager.list(stays, stayRow);
    const downloads = tableButtons(site, "Who was here", "history", { ...query(), ...READABLE });
    update(visitors, any && listed && card(["Who was here", downloads], listed));
  }

  /** Newest first; or why they cannot be listed. */
  async function loadStays(wanted) {
    try {
      return (await site.get("history", wanted)).sort((a, b) => b.start - a.start);
    } catch (error) {
      if (error.status === 422) return error.message;
      throw error;
    }
  }

  const reload = keepLoaded(
    signal,
    async () => {
      const wanted = query();
      zones = await site.get("zones");
      drawControls();
      try {
        [report, stays] = await Promise.all([site.get("report", wanted), choice.where ? loadStays(wanted) : null]);
        refusal = null;
      } catch (error) {
        if (![403, 404, 422].includes(error.status)) throw error;
        refusal = error.message;
      }
      draw();
    },
    REFRESH_MS,
  );

  drawControls();
  const columns = h("div.columns.report", heat.element, h("div.stack", table, visitors));
  return h("div.page.stack", heading("Reports", null, controls), top, columns);
}

function tabulate(site, report, by) {
  if (by === "hour") {
    const lines = report.hours.map(({ start, mean, peak }) => [moment(start), mean.toFixed(1), String(peak)]);
    return { heads: ["Hour", "Average", "Most"], lines };
  }
  const named = (name) => (by === "device" ? site.deviceLabel(name) : (name ?? "No group"));
  const line = ({ name, seconds, visits, devices }) => [named(name), duration(seconds), visits, devices];
  const lines = report[`${by}s`].map((total) => line(total).map((cell) => cell.toLocaleString()));
  const width = by === "device" ? 3 : 4;
  const heads = [new Map(TABLES).get(by), "Time", "Visits", "Devices"];
  return { heads: heads.slice(0, width), lines: lines.map((cells) => cells.slice(0, width)) };
}

function daysAgo(site, days) {
  const day = new Date(site.now() * 1000);
  return localTime(day.setDate(day.getDate() - days) / 1000).slice(0, 10);
}
