// How well the site works, and what to do where it does not.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import {
  Pager,
  callout,
  card,
  empty,
  field,
  heading,
  iconButton,
  linkButton,
  meter,
  row,
  select,
} from "../core/widgets.js";
import { ago, bytes, count, days, metres, percent } from "../core/words.js";
import { report } from "./edits.js";
import { labelOf } from "./emitters.js";
import { experienceCard } from "./experience.js";
import { SUGGESTIONS, findingItem, item } from "./findings.js";
import { modelNews } from "./model-news.js";
import { serverFaults } from "./server-faults.js";

export function healthView(site, signal) {
  const element = h("div.page.stack", heading("Health"), h("p.loading", "Checking…"));
  const [roomPager, receiverPager, sensorPager] = [new Pager(8, draw), new Pager(8, draw), new Pager(8, draw)];
  let [health, experience, sensors, settings, names] = [];
  const name = (id) => names.get(id) ?? id;

  function findingItems(wanted) {
    const [findings, { learned }] = [health.check?.findings ?? [], experience];
    const heard = findings.filter(({ kind }) => kind === "new").flatMap(({ subjects }) => subjects);
    const unpaired = learned.new.filter((id) => !learned.replaced.flat().includes(id));
    const arrivals = [...new Set([...heard, ...unpaired])];
    return findings.filter(wanted).map((finding) => findingItem(site, finding, { arrivals, name, reload }));
  }

  function receiverRow({ name: id, seen, silent }) {
    const state = h(silent ? "span.tag.warn" : "span.tag.good", silent ? "Silent" : "Working");
    return row(id, name(id), seen ? `Heard from ${ago(site.now() - seen)}` : "Has heard nothing", state);
  }

  function sensorRow({ id, title, room, state, seen }) {
    const facts = [
      room ?? "In no room, so it is not used",
      seen ? `heard from ${ago(site.now() - seen)}` : "no news yet",
    ];
    const place = () => placeSensor(site, id, title ?? id, room);
    const actions = [
      state === "on" && h("span.tag.good", "Motion"),
      site.may("admin") && iconButton("edit", `Choose the room of ${title ?? id}`, place),
    ];
    return row(id, title ?? id, facts.join(" · "), ...actions);
  }

  function attentionCard() {
    const faults = [
      ...serverFaults(site, health, settings, { name, reload }),
      ...findingItems(({ kind, dismissed }) => !dismissed && !SUGGESTIONS.includes(kind)),
      ...optimism(site, health.check),
    ];
    const aside = findingItems(({ dismissed }) => dismissed);
    const teach = site.may("learn") && linkButton("Teach a room", site.link("survey"), "primary");
    const nothing = health.check
      ? callout("good", aside.length ? "Nothing else needs attention." : "Nothing needs attention.")
      : empty("health", "Nothing to check yet", "Accuracy shows here once rooms are learned.", teach);
    return card(
      "Needs attention",
      faults.length ? h("ul.rows", faults) : nothing,
      aside.length > 0 && h("details", h("summary.muted", `${aside.length} dismissed`), h("ul.rows", aside)),
    );
  }

  function draw() {
    const { check, receivers } = health;
    const measured = check?.accuracy != null || check?.mean_error != null;
    const scores = roomScores(check?.confusion ?? []);
    const suggestions = findingItems(({ kind, dismissed }) => !dismissed && SUGGESTIONS.includes(kind));
    update(
      element,
      heading("Health", measured && "Accuracy is tested on taught scans that were set aside for it."),
      modelNews(site),
      h("div.figures", figures(site, health)),
      h(
        "div.columns",
        attentionCard(),
        suggestions.length > 0 && card("Would help most", h("ul.rows", suggestions)),
        check && experienceCard(site, experience, name),
        scores.length > 1 && card("Right answers by room", roomPager.list(scores, scoreRow)),
        receivers.length > 0 && card("Fixed receivers", receiverPager.list(receivers, receiverRow)),
        sensors.length > 0 && card("Motion sensors", sensorPager.list(sensors, sensorRow)),
      ),
    );
  }

  async function load() {
    const asked = ["health", "experience", "sensors", "emitters"].map((path) => site.get(path));
    let emitters;
    [health, experience, sensors, emitters, settings] = await Promise.all([...asked, site.settings()]);
    names = new Map(emitters.map((emitter) => [emitter.id, labelOf(emitter)]));
    draw();
  }

  const reload = keepLoaded(signal, load, 15_000);
  site.on("changed", signal, reload);
  return element;
}

function placeSensor(site, id, title, room) {
  const rooms = [...new Set([...site.roomNames(), ...(room ? [room] : [])])].map((name) => [name, name]);
  return ask({
    title: `Where is ${title}?`,
    fields: field("Room", select([["", "No room: do not use it"], ...rooms], room ?? "", { name: "room" })),
    act: async (given) => report(site, await site.edits.make({ do: "sensor", id, room: given.room || null })),
  });
}

function figures(site, { check, model, disk, scan_days }) {
  const figure = (name, value, detail) =>
    h("div.card.figure", { key: name }, h("h2", name), h("strong", value), h("p.muted", detail));
  const measured = check?.accuracy != null;
  const unmeasured = model.rooms.length === 1 ? "needs a second room" : "not measured yet";
  const devices = [...site.devices.values()];
  const present = devices.filter(({ status }) => status !== "away" && status !== "waiting");
  return [
    figure(
      "Right room",
      measured ? percent(check.accuracy) : "–",
      measured ? (check.optimistic ? "at best" : "of single scans") : unmeasured,
    ),
    check?.mean_error != null && figure("Position", metres(check.mean_error), "off, on average"),
    figure("Learned", count(model.rooms.length, "room"), `from ${count(model.emitters, "signal source")}`),
    check?.mean_error == null && figure("Devices", `${present.length} of ${devices.length}`, "are sending scans"),
    disk
      ? figure("Disk space", bytes(disk.free), `free; scans are kept ${days(scan_days)}`)
      : figure("Scans are kept", days(scan_days), "for the replay"),
  ];
}

function optimism(site, check) {
  if (!check?.optimistic || (check.accuracy ?? check.mean_error) == null) return [];
  return [
    item({
      title: "The accuracy is optimistic",
      message: "It was measured on scans from the same visits as the learning.",
      advice: "Teach each room again on another day, for an honest figure and a better model.",
      action: site.may("learn") && linkButton("Survey", site.link("survey"), "small"),
    }),
  ];
}

/** Worst first. */
function roomScores(confusion) {
  const score = ([room, cells]) => {
    const total = cells.reduce((sum, [, , scans]) => sum + scans, 0);
    const wrong = cells.filter(([, guess]) => guess !== room).sort((a, b) => b[2] - a[2]);
    const right = 1 - wrong.reduce((sum, [, , scans]) => sum + scans, 0) / total;
    return { room, right, rival: wrong[0]?.[1], lost: wrong[0]?.[2] / total };
  };
  return [...Map.groupBy(confusion, ([room]) => room)].map(score).sort((a, b) => a.right - b.right);
}

function scoreRow({ room, right, rival, lost }) {
  const mistakes = rival ? `${percent(Math.max(lost, 0.01))} taken for ${rival}` : null;
  return row(room, room, mistakes, h("div.score", meter(right, room), `${percent(right)} right`));
}
