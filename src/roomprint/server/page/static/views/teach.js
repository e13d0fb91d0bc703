// Teaching one room or point: choose, start, and watch it fill up.

import { formValues, h, update } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { field, iconButton, linkButton, roomField, select } from "../core/widgets.js";
import { placeName } from "../core/words.js";
import { floorKey } from "../map/atlas.js";
import { inLesson, lessonCards } from "./lessons.js";

const ROOM_SCANS = 20;
const POINT_SCANS = 8;

/** Returns {element, pick(place, room), point()}. `pointChanged` is called when a picked point is dropped. */
export function teachPanel(site, signal, pointChanged) {
  const form = h("form.teach", { onsubmit: start });
  const spells = h("div.stack", { "aria-live": "polite" });
  let preferred = sessionStorage.getItem("roomprint.teacher");
  let [point, movedBefore] = [null, null];
  const drop = () => (pick(null, form.elements.room.value), pointChanged?.());

  async function start() {
    const { device, room } = formValues(form);
    const scans = point ? POINT_SCANS : ROOM_SCANS;
    // Android may allow only two scans a minute.
    const seconds = Math.min(3600, Math.max(900, 3 * scans * site.devices.get(device).interval));
    const where = point && { ...point, version: site.version };
    await site.change("POST", "learning", { device, room: room || null, ...where, scans, seconds });
    sessionStorage.setItem("roomprint.teacher", device);
    pick(null, "");
    pointChanged?.();
  }

  function pick(place, room) {
    [point, movedBefore] = [place, site.moved];
    draw();
    if (form.elements.room) form.elements.room.value = room;
  }

  function fields(devices) {
    if (!devices.length) {
      const connect = site.may("admin") && linkButton("Connect a scanner", site.link("settings", "devices"), "primary");
      return h("div.stack", h("p.muted", "Teaching needs a phone or tag that sends scans."), h("div.actions", connect));
    }
    if (!site.devices.has(preferred)) preferred = devices.reduce((a, b) => (b.seen > a.seen ? b : a)).name;
    const options = devices.map((d) => [d.name, d.status === "away" ? `${d.label} (away)` : d.label]);
    const onchange = ({ target }) => ((preferred = target.value), draw());
    const floor = point && site.atlas.floors().find((scene) => scene.key === floorKey(point))?.title;
    return [
      field("Device that you carry", select(options, preferred, { name: "device", onchange })),
      roomField(site, "room", "Room that you are in", {
        placeholder: point ? "Optional" : "Its name",
        required: !point,
      }),
      point &&
        h(
          "div.picked",
          [placeName(point), floor].filter(Boolean).join(" · "),
          iconButton("close", "Drop the point", drop),
        ),
      h("button.button.primary", "Start learning"),
    ];
  }

  function draw() {
    const devices = site.sortedDevices();
    update(spells, lessonCards(site, draw));
    update(form, fields(devices));
    form.hidden = inLesson(site.devices.get(preferred) ?? {});
  }

  site.on("changed", signal, () => {
    if (!point || site.moved === movedBefore) return;
    pick(null, "");
    notify(`${site.edits.whatMoved()}. Tap again.`, { bad: true });
  });
  site.on("devices changed", signal, draw);
  draw();
  return { element: h("div.stack", spells, form), pick, point: () => point };
}
