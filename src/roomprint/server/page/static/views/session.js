// One survey session: see its scans, then relabel, move, trim or remove them.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { Pager, button, callout, card, checkbox, field, heading, roomField, row } from "../core/widgets.js";
import { count, exactClock, moment, placeName } from "../core/words.js";
import { floorKey, roomAt } from "../map/atlas.js";
import { FloorMap } from "../map/floor-map.js";
import { toCentimetres } from "../map/geometry.js";
import { report, undoButton } from "./edits.js";
import { modelNews } from "./model-news.js";
import { onScene, paintPin } from "./points.js";
import { roomColours, swatch } from "./room-colours.js";
import { WalkReview } from "./taps.js";

const MOST_BARS = 200;

export function sessionName({ rooms, label, walked }) {
  if (walked)
    return rooms.length ? `Walk through ${rooms.length > 3 ? count(rooms.length, "room") : rooms.join(", ")}` : "Walk";
  return rooms.length ? rooms.join(", ") : label ? placeName(label) : "Several points";
}

export function sessionView(site, signal, id) {
  const [top, bottom, mapBar] = [h("div.stack"), h("div.stack"), h("div.legend.spread")];
  const map = new FloorMap(site, signal, { tap, overlay });
  map.element.append(mapBar);
  map.element.hidden = true;
  const path = `sessions/${id}`;
  const colour = roomColours();
  const pager = new Pager(10, draw);
  const back = () => h("a.back", { href: site.link("survey") }, "All of the survey");
  let [session, scans, first, last] = [null, [], 0, Infinity];
  let [moving, shownFloor, walk] = [false, null, null];

  const chosen = () => scans.slice(first, last + 1);
  const stretch = () => ({ session: id, first: chosen()[0].id, last: chosen().at(-1).id });

  function relabel() {
    const which = stretch();
    const positioned = chosen().some(({ label }) => label.x != null);
    const nowhere = { x: null, y: null, floor: null, building: null };
    return ask({
      title: `Relabel ${count(chosen().length, "scan")}`,
      fields: [
        roomField(site, "room", "They were taken in"),
        positioned && checkbox("keep", "Keep their position", true),
      ],
      verb: "Relabel",
      act: async ({ room, keep }) =>
        report(site, await site.edits.make({ do: "relabel", ...which, room, ...(positioned && !keep && nowhere) })),
    });
  }

  async function remove() {
    const which = stretch();
    const act = async () => report(site, await site.edits.make({ do: "remove", ...which }));
    if (chosen().length < scans.length) return act();
    const text = "You can restore it for a week.";
    return ask({ title: "Remove the whole session?", text, verb: "Remove", danger: true, act });
  }

  async function restore() {
    report(site, await site.edits.make({ do: "restore", session: id, removed: session.deleted }));
  }

  function tap(at) {
    if (walk) return moveTap(at);
    if (!moving) return;
    const [x, y] = toCentimetres(at);
    const { floor, building } = map.scene;
    const room = roomAt(map.scene, at)?.room;
    const moved = site.edits.onPlanAsItIs()({ do: "relabel", ...stretch(), x, y, floor, building, room });
    moving = false;
    draw();
    return moved.then((entry) => report(site, entry));
  }

  function moveTap(at) {
    const moved = walk.tap(map, at);
    draw();
    return moved;
  }

  function overlay(pen, camera) {
    if (walk)
      return walk.paint(
        pen,
        camera,
        map.scene,
        chosen().map(({ label }) => label),
      );
    const labels = new Map(chosen().map(({ label }) => [`${label.x} ${label.y} ${floorKey(label)}`, label]));
    for (const label of labels.values()) if (onScene(map.scene, label)) paintPin(pen, camera, label);
  }

  function drawMap() {
    const placed = chosen().find(({ label }) => label.x != null)?.label;
    const scenes = site.atlas.scenes(placed ? [placed] : []).filter((scene) => !scene.schematic);
    const key = placed && floorKey(placed);
    map.setScenes(scenes, key === shownFloor ? undefined : key);
    shownFloor = key;
    map.element.hidden = !map.scene || !scans.length;
    map.element.classList.toggle("teaching", moving);
    map.repaint();
    if (walk)
      return update(
        mapBar,
        h("span", walk.hint),
        walk.isMoving && button("Cancel", () => (walk.cancel(), draw()), "small"),
      );
    const toggle = () => ((moving = !moving), draw());
    const hint = moving
      ? "Tap where they were taken."
      : placed
        ? "Where the chosen scans were taken."
        : "They have no position.";
    update(mapBar, h("span", hint), button(moving ? "Cancel" : placed ? "Move" : "Place", toggle, "small"));
  }

  function strip(title, roomOf) {
    const stride = Math.ceil(scans.length / MOST_BARS);
    const bar = (scan, i) => {
      const room = roomOf(scan);
      const facts = { style: room && colour(room), title: room ?? "Unknown", "data-chosen": first <= i && i <= last };
      return i % stride === 0 && h(room ? "span.tinted" : "span.hatched", facts);
    };
    return h("div.field", h("span", title), h("div.strip", scans.map(bar)));
  }

  function slider(label, value, move) {
    const time = scans[value].time == null ? "" : `, ${exactClock(scans[value].time)}`;
    const oninput = ({ target }) => (move(target.valueAsNumber), draw());
    const input = h("input", { type: "range", min: 0, max: scans.length - 1, "aria-label": label, oninput });
    return field(`${label}: scan ${value + 1}${time}`, input);
  }

  function editor() {
    const these = chosen().length === scans.length ? "all" : count(chosen().length, "scan");
    const rooms = new Set(scans.flatMap((scan) => [placeName(scan.label), scan.looks_like]).filter(Boolean));
    const key = [...rooms].map((room) => swatch(colour(room), room));
    const line = (scan, i) =>
      row(
        scan.id,
        `${first + i + 1}. ${placeName(scan.label)}`,
        [scan.time && exactClock(scan.time), count(scan.heard, "signal"), `looks like ${scan.looks_like ?? "no room"}`]
          .filter(Boolean)
          .join(" · "),
      );
    return [
      card(
        "Choose a stretch",
        h("p.muted", "Left learning on while walking away? Choose those scans, then relabel or remove them."),
        strip("Labelled as", (scan) => placeName(scan.label)),
        strip("Looks like", (scan) => scan.looks_like),
        h("div.key", key),
        slider("From", first, (at) => ([first, last] = [at, Math.max(at, last)])),
        slider("To", last, (at) => ([first, last] = [Math.min(at, first), at])),
        h("div.actions", button(`Relabel ${these}`, relabel, "primary"), button(`Remove ${these}`, remove, "danger")),
        modelNews(site),
      ),
      card("Chosen scans", pager.list(chosen(), line)),
    ];
  }

  function draw() {
    drawMap();
    if (!session) return update(top, back(), heading("No such session", "It was removed for good."));
    const facts = [moment(session.start), site.deviceLabel(session.device), count(scans.length, "scan")];
    const removed = `${count(session.deleted_scans, "removed scan")} can be restored for a week, the latest removal first.`;
    const [stretchCard, list] = scans.length ? editor() : [];
    update(
      top,
      back(),
      heading(sessionName(session), facts.filter(Boolean).join(" · "), undoButton(site)),
      session.deleted_scans > 0 && callout("warn", h("p", removed), button("Restore", restore, "small")),
      stretchCard,
    );
    update(bottom, list);
    top.querySelectorAll("[type=range]").forEach((input, i) => (input.value = [first, last][i]));
  }

  const reload = keepLoaded(signal, async () => {
    const found = (await site.get("sessions")).find((other) => other.id === id);
    const kept = found ? (await site.get(`${path}/scans`)).filter((scan) => !scan.deleted) : [];
    const taps = found?.walked && (await site.get(`walks/${id}`));
    // New scans come at the end, and leave the choice alone; only a choice of all takes them in.
    const grown = scans.every((scan, i) => scan.id === kept[i]?.id);
    if (!grown || chosen().length === scans.length) [first, last] = [0, kept.length - 1];
    [session, scans] = [found, kept];
    walk = taps ? Object.assign(walk ?? new WalkReview(site, id), taps) : null;
    draw();
  });
  site.on("changed", signal, reload);
  return h("div.narrow.stack", top, map.element, bottom);
}
