// What a tap on the plan does. A tool has a hint, and may have tap, grab, overlay, actions, lit rooms and unfinished.

import { ask } from "../core/dialogs.js";
import { notify } from "../core/notices.js";
import { button, checkbox, field, numberInput, roomField, select } from "../core/widgets.js";
import { count } from "../core/words.js";
import { floorKey, isDrawn, levelOf, roomAt, wallsNear } from "../map/atlas.js";
import { area, boxAround, contains, corners, distance, toCentimetres } from "../map/geometry.js";
import { report } from "./edits.js";
import { emitterTool } from "./plan-emitters.js";
import { askForDegrees } from "./plan-earth.js";
import { onScene } from "./points.js";
import { outlineIndex, renameRoom } from "./rooms.js";

const SCALED = [
  ["", "Choose…"],
  ["picture", "No, they were measured"],
  ["all", "Yes, they were traced"],
];

/**
 * Each takes {site, map, points, beneath, edit, use(toolName), drawn(work), signal}. `drawn` shows what its work changes.
 * `edit` holds for the plan as it was when the tool was taken up. When that moves, the tool is made anew.
 */
export const TOOLS = {
  select: { title: "Select", make: selectTool },
  outline: { title: "Room", make: outlineTool },
  door: { title: "Door", make: doorTool },
  emitters: { title: "Signal", make: emitterTool },
  scale: { title: "Scale", make: scaleTool, suits: isDrawn },
  move: { title: "Align", make: moveTool, suits: (scene) => scene.picture },
  anchor: { make: anchorTool }, // started from the side
};

function selectTool({ site, map, beneath, edit, drawn }) {
  let at = null;
  let dragged = null;
  let saving = null; // the shape as it was last dropped, until the site shows that

  function shape() {
    const shown = at && roomAt(map.scene, at);
    return shown && shown.index === saving?.index ? saving : shown;
  }

  async function reshape(held) {
    const dropped = { ...held, points: dragged };
    [saving, dragged] = [dropped, null];
    try {
      const change = () => ({
        do: "outline",
        index: outlineIndex(site, held),
        room: held.room,
        points: dropped.points,
      });
      tellOfPoints(site, await edit(change));
    } finally {
      if (saving === dropped) saving = null;
    }
  }

  async function remove() {
    const chosen = shape();
    tellOfPoints(site, await edit(() => ({ do: "remove outline", index: outlineIndex(site, chosen) })));
  }

  function grab(point) {
    const held = shape();
    const corner = held?.points.findIndex((other) => distance(other, point) <= map.reach) ?? -1;
    if (corner < 0) return null;
    const guides = [
      ...map.scene.shapes.filter((other) => other.index !== held.index),
      ...beneath.shapes,
      { points: held.points.toSpliced(corner, 1) },
    ];
    return {
      move: (to) => (dragged = held.points.with(corner, snapped(to, guides, map.reach / 2))),
      cancel: () => drawn(() => (dragged = null)),
      drop: () => dragged && drawn(() => reshape(held)),
    };
  }

  return {
    hint: () =>
      shape()
        ? `${shape().room}, ${area(shape().points).toFixed(1)} m². Drag a corner to move it.`
        : "Tap a room to change it. Drag to move the plan.",
    lit: () => (shape() ? [shape().room] : []),
    tap: (point) => void (at = point),
    grab,
    overlay: (pen, camera) => shape() && paintCorners(pen, camera, dragged ?? shape().points, true),
    actions: () =>
      shape() && [
        button("Rename", () => renameRoom(site, shape().room, shape()), "small"),
        button("Remove outline", remove, "small.danger"),
      ],
  };
}

function outlineTool({ site, map, points: taught, beneath, edit, drawn }) {
  let points = [];
  const outline = () => (points.length === 2 ? corners(boxAround(points)) : points);
  const usable = () => points.length > 1 && (points.length > 2 || area(outline()) > 0);

  async function finish() {
    const [{ scene }, drawing] = [map, outline()];
    // Points that have their outline's room follow by themselves. These were given theirs some other way.
    const strays = taught
      .on(scene)
      .filter(({ at, label }) => label.room && !roomAt(scene, at) && contains(drawing, at));
    const named = [...new Set(strays.map(({ label }) => label.room))];
    const fields = [
      roomField(site, "room", "Room", { value: named.length === 1 ? named[0] : null }),
      strays.length > 0 &&
        checkbox("claim", `Put the ${count(strays.length, "taught point")} inside it into this room`, true),
    ];
    const act = async ({ room, claim }, merge) => {
      const sessions = claim ? strays.map(({ id }) => id) : [];
      tellOfPoints(site, await edit({ do: "outline", ...levelOf(scene), room, points: drawing, sessions, merge }));
    };
    if (await ask({ title: "Which room is this?", fields, anyway: "Make them one room", act })) points = [];
  }

  return {
    hint: () =>
      [
        isDrawn(map.scene)
          ? "Tap a corner of a room."
          : "Tap a corner of a room, or first upload a picture of the floor.",
        "Tap the next corner, or the opposite one for a rectangle.",
        "Finish the rectangle, or tap more corners.",
      ][points.length] ?? "Tap more corners, or finish.",
    unfinished: () => points.length > 0,
    tap(point) {
      if (points.length > 2 && distance(point, points[0]) <= map.reach && usable()) return finish();
      points.push(snapped(point, [...map.scene.shapes, ...beneath.shapes, { points }], map.reach / 2));
    },
    overlay(pen, camera) {
      if (usable()) pen.path(camera.pixels(outline()), true).fill("accent", 0.14);
      paintCorners(pen, camera, points, false);
    },
    actions: () => [
      points.length > 0 && button("Back", () => void drawn(() => points.pop()), "small"),
      usable() && button("Finish", () => drawn(finish), "small.primary"),
    ],
  };
}

function doorTool({ site, map, edit }) {
  let from = null;

  /** What a tap on a doorway does, or one on the wall between two rooms that a door joins. */
  function doorwayEdit(point) {
    const old = map.scene.doorways.find(({ at }) => distance(at, point) <= Math.max(map.reach / 2, 0.5));
    const spot = old?.at ?? wallsNear(map.scene, point, map.reach / 2)[0]?.at;
    if (!spot) return null;
    const rooms = wallsNear(map.scene, spot).map(({ room }) => room);
    if (!old && !site.layout.doors.some((door) => door.every((room) => rooms.includes(room)))) return null;
    const [x, y] = toCentimetres(spot);
    return { do: "doorway", ...levelOf(map.scene), x, y, open: !old };
  }

  return {
    hint: () =>
      from
        ? `Now tap a room that ${from} opens onto.`
        : "Tap two rooms to add or remove a door. Tap their wall to say where it is.",
    lit: () => (from ? [from] : []),
    tap(point) {
      const doorway = !from && doorwayEdit(point);
      if (doorway) return edit(doorway);
      const [a, b] = [from, roomAt(map.scene, point)?.room];
      from = a ? null : b;
      const open = !site.layout.doors.some((door) => door.includes(a) && door.includes(b));
      if (a && b && a !== b) return site.edits.make({ do: "door", rooms: [a, b], open });
    },
  };
}

function scaleTool({ site, map, points, edit, use }) {
  const hints = ["To set the scale, tap one end of a wall whose length you know.", "Now tap its other end."];
  return twoTaps(hints, async (from, to) => {
    const length = field("Length in metres", numberInput("length", { min: 0.1, max: 10_000 }));
    const { scene } = map;
    const { picture, shapes } = scene;
    const lessons = [...site.devices.values()].map(({ learning }) => learning?.label);
    const placed =
      site.model.columns.includes("x") || [...site.layout.emitters, ...lessons].some((p) => onScene(scene, p));
    // Only the user knows whether what is on the floor was measured, or traced from a picture of the wrong size.
    const unsure = picture && (shapes.length > 0 || placed || points.on(scene).length > 0);
    const what =
      unsure && field("Scale the rooms and points on it too?", select(SCALED, "", { name: "what", required: true }));
    const text = !picture && "The rooms and the taught points of this floor are scaled to match.";
    const act = ({ length, what }) =>
      edit({
        do: "scale",
        ...levelOf(scene),
        factor: length / distance(from, to),
        origin: picture?.box.slice(0, 2),
        only_picture: what === "picture",
      });
    if (await ask({ title: "How long is that line?", text, fields: [length, what], verb: "Set the scale", act })) {
      notify("The scale is set.");
      map.fit();
      use(map.scene.shapes.length ? "select" : "outline");
    }
  });
}

function moveTool({ site, map, edit }) {
  const hints = ["To align the picture with the rooms, tap a spot on it.", "Now tap where that spot belongs."];
  return twoTaps(hints, (from, to) => {
    const old = site.layout.plans.find(
      (plan) => plan.image === map.scene.picture.name && floorKey(plan) === map.scene.key,
    );
    const plan = { ...old, x: old.x + to[0] - from[0], y: old.y + to[1] - from[1] };
    return edit({ do: "picture", ...levelOf(map.scene), plan });
  });
}

function anchorTool({ site, edit, use }) {
  const hints = ["Tap a corner of the building that you can find on a map.", "Now tap another, far from it."];
  return twoTaps(hints, async (...points) => (await askForDegrees(site, edit, points)) && use("select"));
}

/** An outline's change shows by itself, but not that of the points in it. */
function tellOfPoints(site, entry) {
  if (entry.scans) report(site, entry, `${count(entry.scans, "taught scan")} changed room.`);
}

function twoTaps(hints, done) {
  let points = [];
  return {
    hint: () => hints[Math.min(points.length, 1)],
    unfinished: () => points.length === 1,
    async tap(point) {
      if (points.length === 2 || (points.length && distance(point, points[0]) === 0)) return;
      if (points.push(point) === 2) await done(...points).finally(() => (points = []));
    },
    overlay: (pen, camera) => paintCorners(pen, camera, points, false),
  };
}

/** Each coordinate lines up with a corner that is nearly in line, so that walls are square and shared. */
function snapped(point, shapes, reach) {
  const others = shapes.flatMap((shape) => shape.points).sort((a, b) => distance(a, point) - distance(b, point));
  const lineUp = (value, axis) => others.find((other) => Math.abs(other[axis] - value) <= reach)?.[axis] ?? value;
  return toCentimetres(point.map(lineUp));
}

function paintCorners(pen, camera, points, closed) {
  const pixels = camera.pixels(points);
  pen.path(pixels, closed).stroke("accent", 2, 1, closed ? [] : [5, 5]);
  for (const pixel of pixels) pen.circle(pixel, 6).fill("surface").stroke("accent", 2.5);
}
