// Surveying by walking: tap the plan at the start, at each turn and at the end.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded, pause } from "../core/loading.js";
import { notify } from "../core/notices.js";
import { button, empty, field, linkButton, meter, select } from "../core/widgets.js";
import { ago, count } from "../core/words.js";
import { floorKey, isDrawn, levelOf } from "../map/atlas.js";
import { Coverage, along } from "../map/coverage.js";
import { FloorMap } from "../map/floor-map.js";
import { distance, toCentimetres } from "../map/geometry.js";
import { report } from "./edits.js";
import { legsOn, paintTaps, spotOf } from "./taps.js";

const LAST_SCAN_MS = 6000; // for which a finished walk waits for the scan that was under way
const SLOW_SECONDS = 8; // between scans, which leaves a walk with few

export function walkView(site, signal) {
  const map = new FloorMap(site, signal, { tap, grab, overlay, floorChosen: survey });
  const tools = h("div.plan-tools.walk-tools");
  const side = h("aside.card.stack");
  map.element.append(tools);
  map.element.classList.add("editing");
  // The walk outlasts a reload, since a phone may drop the tab while its user starts the scanner.
  const memory = `roomprint.walk.${site.name}`;
  let walk = JSON.parse(sessionStorage.getItem(memory)); // {device, version, offset, taps}
  let preferred = walk?.device ?? sessionStorage.getItem("roomprint.teacher");
  let [surveyed, coverage, next] = [[], null, null];
  let [offset, saving] = [0, false]; // the server's clock is `offset` seconds ahead of this one

  const taps = () => walk?.taps ?? [];
  const lastHere = () => (walk && floorKey(taps().at(-1)) === map.scene?.key ? taps().at(-1) : null);
  const device = () => site.devices.get(walk?.device ?? preferred);

  function keep(changed) {
    walk = changed?.taps.length ? changed : null;
    sessionStorage.setItem(memory, JSON.stringify(walk));
    survey();
  }

  function tap(at) {
    if (saving || !device()) return;
    const begun = walk ?? { device: device().name, version: site.version, offset, taps: [] };
    const [x, y] = toCentimetres(at);
    const time = Math.max(Date.now() / 1000 + begun.offset, (begun.taps.at(-1)?.time ?? 0) + 0.001);
    keep({ ...begun, taps: [...begun.taps, { time, x, y, ...levelOf(map.scene) }] });
  }

  /** The last tap can be dragged to where it was meant, and keeps its time. */
  function grab(at) {
    const last = lastHere();
    if (saving || !last || distance(spotOf(last), at) > map.reach) return null;
    const move = (to) => ([last.x, last.y] = toCentimetres(to));
    return { move, drop: () => keep(walk), cancel: () => keep(walk) };
  }

  async function finish() {
    const { device: name, version, taps } = walk;
    const [first, last] = [taps[0], taps.at(-1)];
    saving = true;
    draw();
    try {
      const deadline = performance.now() + LAST_SCAN_MS;
      while (site.devices.get(name)?.seen < last.time && performance.now() < deadline) await pause(200);
      const id = `walk ${first.time} ${last.time}`;
      const entry = await site.edits.inTurn(() => site.post("walks", { id, device: name, version, taps }));
      sessionStorage.setItem("roomprint.teacher", name);
      if (site.may("admin")) report(site, entry);
      else notify(`${entry.summary}.`);
      keep(null);
    } finally {
      saving = false;
      draw();
    }
  }

  function discard() {
    const text = "Nothing of it has been saved.";
    return ask({ title: "Discard this walk?", text, verb: "Discard", danger: true, act: () => keep(null) });
  }

  function overlay(pen, camera) {
    coverage?.paint(pen, camera);
    if (next && lastHere()) pen.path(camera.pixels([spotOf(lastHere()), next.at])).stroke("warn", 1.5, 0.7, [2, 6]);
    if (next) pen.circle(camera.toScreen(next.at), 11).fill("warn", 0.2).stroke("warn", 2.5);
    paintTaps(pen, camera, map.scene, taps(), lastHere());
  }

  /** Work out what is covered, counting the walk under way. */
  function survey() {
    map.setScenes(site.atlas.floors().filter(isDrawn));
    if (map.scene) {
      const stored = surveyed.find((floor) => floorKey(floor) === map.scene.key)?.points ?? [];
      const walked = legsOn(map.scene, taps()).flatMap((leg) => along(...leg));
      coverage = new Coverage(map.scene, [...stored, ...walked, ...(lastHere() ? [spotOf(lastHere())] : [])]);
      next = coverage.next(lastHere() && spotOf(lastHere()));
    }
    draw();
  }

  function hint() {
    if (saving) return "Saving, once the last scan has come…";
    if (!device()) return "Connect a phone or a tag first.";
    if (["away", "waiting"].includes(device().status) || site.look(device()) === "stale") {
      return `No scans are coming from ${device().label}. Start its scanner.`;
    }
    if (!walk) return `Tap where you stand, and set off with ${device().label}.`;
    return lastHere() ? "Walk straight. Tap at each turn or stop." : "Tap where you are on this floor.";
  }

  function progress() {
    const { share } = coverage;
    if (share === null) return h("p.muted", "Outline the rooms to be shown where to go next.");
    const words = next ? `${Math.floor(100 * share)}% covered. Next: ${next.room}` : "This floor is covered.";
    return h("div.grow", h("p", words), meter(share, "Covered"));
  }

  function actions() {
    if (!walk || saving) return [];
    return [
      button("Back", () => keep({ ...walk, taps: taps().slice(0, -1) }), "small"),
      taps().length > 1 && button("Discard", discard, "small"),
      taps().length > 1 && button("Finish", finish, "small.primary"),
    ];
  }

  function devicePicker(devices) {
    if (!devices.length) {
      return site.may("admin") && linkButton("Connect a scanner", site.link("settings", "devices"), "primary");
    }
    const options = devices.map(({ name, label }) => [name, label]);
    const onchange = ({ target }) => ((preferred = target.value), draw());
    const { scans, seen, interval } = device() ?? {};
    const pace = interval > SLOW_SECONDS ? ` It scans only every ${Math.round(interval)} s, so walk slowly.` : "";
    const about = scans ? `Its last scan came ${ago(site.now() - seen)}.${pace}` : "It has not scanned yet.";
    return field("Device that you carry", select(options, preferred, { onchange, disabled: Boolean(walk) }), about);
  }

  function draw() {
    if (site.online) offset = site.now() - Date.now() / 1000;
    const devices = site.sortedDevices();
    if (devices.length && !site.devices.has(preferred)) {
      preferred = devices.reduce((a, b) => (b.seen > a.seen ? b : a)).name;
    }
    if (coverage) {
      update(
        tools,
        h("div.spread", progress(), walk && h("span.muted", count(taps().length, "tap"))),
        h("div.spread", h("p", { "aria-live": "polite" }, hint()), h("div.actions", actions())),
      );
    }
    update(
      side,
      h("div", h("a.back", { href: site.link("survey") }, "All of the survey"), h("h1", "Survey by walking")),
      devicePicker(devices),
      h("p", "Hold the phone before you, and walk at an even pace. Tap at the start, at each turn and at the end."),
      h("p.muted", "After a stop, tap the same spot again as you go on. Drag the last tap if it missed."),
      h("p.muted", "Tinted floor is covered, and the ring shows where to go next. Finish saves the walk."),
    );
    map.repaint();
  }

  if (!site.atlas.floors().some(isDrawn)) {
    const drawing = site.may("admin") && linkButton("Draw the plan", site.link("plan"), "primary");
    return empty("plan", "A walk needs a plan", "Upload a picture of the floor, or outline its rooms.", drawing);
  }
  const reload = keepLoaded(signal, async () => {
    if (walk && site.moved > walk.version) {
      notify(`${site.edits.whatMoved()}. Begin the walk again.`, { bad: true });
      keep(null);
    }
    surveyed = await site.get("coverage");
    survey();
  });
  site.on("changed", signal, reload);
  site.on("devices", signal, draw);
  survey();
  return h("div.workspace.walking", map.element, side);
}
