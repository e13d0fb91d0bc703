// The plan's tool for access points, beacons and receivers: choose one, then tap or drag it to where it is.

import { h } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { button, select } from "../core/widgets.js";
import { floorKey, levelOf, roomAt } from "../map/atlas.js";
import { distance, toCentimetres } from "../map/geometry.js";
import { labelOf, loadEmitters, placeOf } from "./emitters.js";

const REFRESH_MS = 3000;

export function emitterTool({ site, map, edit, drawn, signal }) {
  let emitters = null;
  let chosen = null; // an id
  let dragged = null; // the point that it is held over
  const saving = new Map(); // places by id, until the site shows them
  const places = () => [...site.layout.emitters.filter(({ id }) => !saving.has(id)), ...saving.values()];
  const pins = () => places().filter((pin) => pin.x != null && floorKey(pin) === map.scene.key);
  const pinAt = (point) => pins().findLast((pin) => distance([pin.x, pin.y], point) <= map.reach);
  const onPlan = ({ id }) => saving.has(id) || placeOf(site, id)?.x != null;
  const label = (id) => labelOf(emitters?.find((emitter) => emitter.id === id) ?? { id });
  const choose = (id) => drawn(() => (chosen = id));

  async function load() {
    emitters = await loadEmitters(site);
    const next = emitters.find(({ id }) => id === chosen) ?? emitters.find((emitter) => !onPlan(emitter));
    choose((next ?? emitters[0])?.id);
  }

  site.on("changed", signal, keepLoaded(signal, load, REFRESH_MS));

  async function put(point) {
    const id = chosen;
    const [x, y] = toCentimetres(point);
    const room = roomAt(map.scene, point)?.room ?? (map.scene.shapes.length ? "" : placeOf(site, id)?.room);
    const place = { x, y, ...levelOf(map.scene), ...(room && { room }) };
    const pin = { id, ...place };
    const fresh = !onPlan(pin);
    saving.set(id, pin);
    dragged = null;
    if (fresh) chosen = emitters.find((emitter) => emitter.receiver && !onPlan(emitter))?.id ?? id;
    try {
      await edit({ do: "emitter", id, place });
    } finally {
      if (saving.get(id) === pin) saving.delete(id);
    }
  }

  function grab(point) {
    const pin = pinAt(point);
    if (!pin) return null;
    choose(pin.id);
    return {
      move: (to) => (dragged = to),
      cancel: () => drawn(() => (dragged = null)),
      drop: () => dragged && drawn(() => put(dragged)),
    };
  }

  /** What is dragged from the bar onto the plan. */
  function handle() {
    function under({ clientX, clientY }) {
      const surface = document.elementFromPoint(clientX, clientY)?.closest(".map-surface");
      const { left, top } = surface?.getBoundingClientRect() ?? {};
      return surface && map.camera.toWorld([clientX - left, clientY - top]);
    }
    const gestures = {
      onpointerdown: (event) => event.currentTarget.setPointerCapture(event.pointerId),
      onpointermove: (event) => void (event.buttons && ((dragged = under(event)), map.repaint())),
      onpointerup: () => dragged && drawn(() => put(dragged)),
      onpointercancel: () => drawn(() => (dragged = null)),
    };
    return h("span.chip.handle", gestures, "◆ Drag");
  }

  function actions() {
    const { room } = placeOf(site, chosen) ?? {};
    const options = emitters.map((e) => [e.id, labelOf(e) + (onPlan(e) ? "" : " (not on the plan)")]);
    const facts = { key: chosen, "aria-label": "Signal source", onchange: ({ target }) => choose(target.value) };
    const takeOff = () => site.edits.make({ do: "emitter", id: chosen, place: room ? { room } : null });
    return [select(options, chosen, facts), onPlan({ id: chosen }) ? button("Take off", takeOff, "small") : handle()];
  }

  function overlay(pen, camera) {
    const held = dragged && { id: chosen, x: dragged[0], y: dragged[1] };
    pen.font(12, 600);
    for (const { id, x, y } of [...pins().filter((pin) => pin.id !== held?.id), ...(held ? [held] : [])]) {
      const [[across, down], size] = [camera.toScreen([x, y]), id === chosen ? 10 : 7];
      const corner = (turn) => [across + size * Math.cos(turn * Math.PI), down + size * Math.sin(turn * Math.PI)];
      pen.path([0, 0.5, 1, 1.5].map(corner), true).fill(id === chosen ? "accent" : "muted");
      const text = pen.shortened(label(id), 130);
      pen.text(text, [across - pen.width(text) / 2, down + size + 9], id === chosen ? "text" : "muted");
    }
  }

  function hint() {
    if (!chosen) return emitters ? "Signal sources show here once a scanner or a receiver is connected." : "Loading…";
    return onPlan({ id: chosen }) ? "Drag it to move it, or choose another." : "Tap where it is, or drag it there.";
  }

  return {
    hint,
    tap: (point) => chosen && !pinAt(point) && !onPlan({ id: chosen }) && put(point),
    grab,
    overlay,
    actions: () => chosen && emitters && actions(),
  };
}
