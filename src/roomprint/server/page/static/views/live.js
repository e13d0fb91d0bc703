// Who is where, now.

import { h, update } from "../core/dom.js";
import { Pager, dot, empty, iconButton, linkButton } from "../core/widgets.js";
import { STATUS_NAMES, age, ago, byName, count, metres, percent, placeName, volts } from "../core/words.js";
import { FloorMap } from "../map/floor-map.js";
import { alertsPanel } from "./alerts.js";
import { correction } from "./correction.js";
import { Finder, batteryTag, foundRow } from "./finder.js";

const LIST_MS = 500;
const MOST_CHIPS = 60;
const LOOKS = [
  ["located", "Here now"],
  ["stale", "No recent scan"],
  ["unknown", "Unknown"],
  ["away", "Away"],
];

export function liveView(site, signal, asked) {
  const map = new FloorMap(site, signal, {
    tap: (point) => choose(map.markers.near(point, map.reach)),
    floorChosen: draw,
  });
  const legend = LOOKS.map(([look, text]) => h("span", dot(look), text));
  map.element.append(h("div.legend", legend));
  const blank = h("div.card.centred");
  const finder = new Finder(site, signal, asked, draw);
  const summary = h("p.muted");
  const detail = h("div");
  const list = h("div.stack.occupancy");
  const pager = new Pager(30, draw);
  let listTimer = null;

  function choose(name) {
    map.markers.chosen = name === map.markers.chosen ? null : name;
    draw();
    if (map.markers.chosen) (map.scene ? map.element : detail).scrollIntoView({ block: "start" });
    if (map.markers.chosen) side.scrollTop = 0;
  }

  function drawMap() {
    const people = finder
      .devices()
      .filter((device) => device.status === "located")
      .map((device) => ({ ...device, stale: site.look(device) === "stale" }));
    map.setPeople(people, site.atlas);
    map.element.hidden = !map.scene;
    blank.hidden = Boolean(map.scene);
    if (!map.scene) update(blank, nothingYet(site));
  }

  function chip(device) {
    const look = site.look(device);
    const silent = (look === "stale" || look === "away") && h("small", age(site.now() - device.seen));
    const facts = { key: device.name, "data-look": look, "aria-pressed": device.name === map.markers.chosen };
    const content = [dot(look, device.colour), h("span", device.label), silent];
    return h("button.chip", { ...facts, onclick: () => choose(device.name) }, content);
  }

  function group([title, devices]) {
    const hidden = devices.length - MOST_CHIPS;
    return h(
      "li.place",
      { key: title },
      h("h2", title),
      h("div.chips", devices.slice(0, MOST_CHIPS).map(chip), hidden > 0 && h("small.muted", `and ${hidden} more`)),
    );
  }

  function occupancy(devices, rooms) {
    const occupied = [...rooms].sort(([a], [b]) => byName(a, b));
    const byStatus = Map.groupBy(devices, (device) => device.status);
    const others = Object.entries(STATUS_NAMES)
      .map(([status, title]) => [title, byStatus.get(status)])
      .filter(([, own]) => own);
    // A key for one device does not know who else is in a room.
    const vacant = site.me.device ? [] : site.roomNames().filter((room) => !rooms.has(room));
    return [
      occupied.length > 0 && pager.list(occupied, group),
      others.length > 0 && h("ul.rows.elsewhere", others.map(group)),
      vacant.length > 0 && h("details", h("summary", count(vacant.length, "empty room")), vacant.join(" · ")),
      map.scene && site.may("admin") && nextStep(site),
    ];
  }

  function drawList() {
    listTimer = null;
    const devices = finder.devices();
    const located = devices.filter((device) => device.status === "located");
    const rooms = Map.groupBy(located, ({ fix }) => fix.room ?? placeName({ ...fix, x: null }));
    const chosen = site.devices.get(map.markers.chosen);
    const found = (device) => foundRow(site, device, choose);
    finder.draw();
    update(detail, chosen && particulars(site, chosen, () => choose(null)));
    update(summary, tally(site, located.length, rooms.size, finder.active));
    update(list, finder.active ? pager.list(devices, found) : occupancy(devices, rooms));
  }

  function draw() {
    drawMap();
    drawList();
  }

  site.on("devices changed", signal, () => {
    drawMap();
    listTimer ??= setTimeout(drawList, LIST_MS);
  });
  draw();
  const side = h("aside.card.stack", h("div", h("h1", "Who is where"), summary), detail, finder.element, list);
  side.classList.toggle("first", finder.active);
  return h("div.workspace", alertsPanel(site, signal, choose), map.element, blank, side);
}

function tally(site, devices, rooms, searching) {
  if (devices) return `${count(devices, "device")} in ${count(rooms, site.roomNames().length ? "room" : "place")}`;
  return searching ? "Nobody in a room matches." : site.devices.size ? "Nobody is in a known room." : "No devices yet.";
}

function nothingYet(site) {
  if (site.me.device) return empty("live", "No map", "The site has no floor plan. The list tells the room.");
  if (!site.may("admin")) return empty("live", "Nothing to show yet", "Ask the owner to teach roomprint some rooms.");
  const text = `${site.devices.size ? "Teach" : "Connect a scanner and teach"} it two rooms, and they appear here.`;
  return empty("live", "No rooms yet", text, linkButton("Get started", site.link("setup"), "primary"));
}

function nextStep(site) {
  const hint = (text, label, ...to) => h("p.hint", `${text} `, h("a", { href: site.link(...to) }, label));
  if (!site.devices.size) return hint("No device is tracked yet.", "Add one", "settings", "devices");
  if (site.roomsLearned().length < 2) return hint("It needs two rooms to tell apart.", "Teach a room", "survey");
  if (site.layout.outlines.length && site.atlas.unoutlined)
    return hint("Some rooms are only on the diagram.", "Outline them", "plan");
  if (!site.layout.outlines.length) return hint("See this on your own floor plan.", "Draw the plan", "plan");
  return null;
}

function particulars(site, device, close) {
  const { fix, status } = device;
  const located = status === "located";
  const rival = fix?.rooms[1];
  const floor = located && site.atlas.floorOf(fix);
  const facts = [
    ["Where", STATUS_NAMES[status] ?? placeName(fix)],
    floor && ["Floor", floor.title],
    located && fix.probability != null && ["Certainty", percent(fix.probability)],
    located && rival?.[1] >= 0.05 && ["Or else", `${rival[0]}, ${percent(rival[1])}`],
    located && fix.radius != null && ["Within", metres(fix.radius)],
    status === "away" && fix?.room && ["Last in", fix.room],
    device.since && [located ? "Here for" : "For", age(site.now() - device.since)],
    device.unobserved_since && ["Not sure", `Nothing has listened for ${age(site.now() - device.unobserved_since)}`],
    device.battery && ["Battery", [`${volts(device.battery.volts)} `, batteryTag(device)]],
    device.seen && ["Last scan", `${ago(site.now() - device.seen)}, ${count(device.heard, "signal")}`],
  ];
  const term = ([name, value]) => [h("dt", name), h("dd", value)];
  return h(
    "div.particulars",
    h("header", h("strong", device.label), iconButton("close", "Close", close)),
    status === "unknown" && h("p.muted", "Its scans look like no room that was taught."),
    h("dl", facts.filter(Boolean).map(term)),
    correction(site, device),
    h("a", { href: site.link("history", encodeURIComponent(device.name)) }, "Its history"),
  );
}
