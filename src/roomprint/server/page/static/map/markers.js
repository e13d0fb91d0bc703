// Devices on a scene: gliding dots, each with its uncertainty, trail and name.

import { floorKey } from "./atlas.js";
import { between, distance } from "./geometry.js";

const GLIDE_MS = 900;
const TRAIL_MS = 20_000;
const TRAIL_POINTS = 7;
const LABEL_HEIGHT = 19;
const CROWD = 40; // with more in sight, only the chosen one has more than a dot; zooming in brings the rest back
const MOST_CIRCLES = 12; // more would hide the plan, so then only the chosen one has its own
const STILL = matchMedia("(prefers-reduced-motion: reduce)");

/** Whether a fix has a place on the scene: its position, or else a seat in its room. */
export function shows(scene, fix) {
  return positioned(scene, fix) || scene.rooms.has(fix.room);
}

function positioned(scene, fix) {
  return fix.x != null && floorKey(fix) === scene.key;
}

export class Markers {
  chosen = null; // a device's name
  #markers = new Map();

  clear() {
    this.#markers.clear();
  }

  /** `people` are {name, label, colour, fix, stale}. */
  place(people, scene) {
    const now = performance.now();
    const here = people.filter(({ fix }) => shows(scene, fix));
    const seated = Map.groupBy(
      here.filter(({ fix }) => !positioned(scene, fix)),
      ({ fix }) => fix.room,
    );
    const seats = new Map([...seated].flatMap(([room, group]) => seatsIn(scene.rooms.get(room).box, group)));
    const old = this.#markers;
    this.#markers = new Map();
    for (const person of here) {
      const seat = seats.get(person);
      const to = seat ?? [person.fix.x, person.fix.y];
      const marker = old.get(person.name) ?? { from: to, to, began: -Infinity, trail: [], person };
      if (distance(to, marker.to) > 1e-6) {
        const walked = !seat || person.fix.room !== marker.person.fix.room;
        if (walked) marker.trail = [...marker.trail.slice(1 - TRAIL_POINTS), { point: marker.to, left: now }];
        Object.assign(marker, { from: position(marker, now), to, began: STILL.matches ? -Infinity : now });
      }
      this.#markers.set(person.name, Object.assign(marker, { person, radius: seat ? 0 : person.fix.radius }));
    }
  }

  /** Where the chosen device is heading, if it is on the scene. */
  get followed() {
    return this.#markers.get(this.chosen)?.to;
  }

  /** The name of the device nearest to a point, if it is within `reach`. */
  near(point, reach) {
    const [nearest] = [...this.#markers.values()].sort((a, b) => distance(a.to, point) - distance(b.to, point));
    return nearest && distance(nearest.to, point) <= reach ? nearest.person.name : null;
  }

  /** Labels keep off the rectangles in `roomNames`. Returns whether any marker is still moving. */
  paint(pen, camera, roomNames) {
    const now = performance.now();
    const seen = [];
    for (const marker of this.#markers.values()) {
      marker.pixel = camera.toScreen(position(marker, now));
      if (camera.sees(marker.pixel)) seen.push(marker);
    }
    const chosen = seen.filter(({ person }) => person.name === this.chosen);
    const others = seen.filter(({ person }) => person.name !== this.chosen);
    const crowded = seen.length > CROWD;
    const detailed = crowded ? chosen : [...chosen, ...others];
    const size = crowded ? 4 : camera.scale < 20 ? 6 : 7.5;
    const circled = seen.length > MOST_CIRCLES ? chosen : detailed;
    for (const marker of circled) paintCircle(pen, camera, marker, chosen.includes(marker));
    for (const marker of detailed) paintTrail(pen, camera, marker, now);
    for (const marker of others) paintDot(pen, marker, size, crowded);
    for (const marker of chosen) paintDot(pen, marker, 9, false);
    paintLabels(pen, camera, detailed, crowded ? 9 : size, roomNames);
    return seen.some(({ began }) => now - began < GLIDE_MS);
  }
}

function position({ from, to, began }, now) {
  return between(from, to, 1 - (1 - Math.min(1, (now - began) / GLIDE_MS)) ** 2);
}

/** Rows of seats below the room's name. */
function seatsIn([west, south, east, north], group) {
  const [width, height] = [east - west, north - south];
  const columns = Math.min(group.length, Math.ceil(Math.sqrt((group.length * width) / height / 1.5)));
  const rows = Math.ceil(group.length / columns);
  return group.map((person, i) => {
    const [across, down] = [((i % columns) + 0.5) / columns, (Math.floor(i / columns) + 0.5) / rows];
    return [person, [west + width * across, north - height * (0.2 + 0.64 * down)]];
  });
}

const tintOf = (person) => (person.stale ? "muted" : `device-${person.colour}`);

function paintCircle(pen, camera, { person, pixel, radius }, chosen) {
  if (!radius) return;
  pen.circle(pixel, radius * camera.scale);
  if (!person.stale) pen.fill(tintOf(person), chosen ? 0.16 : 0.07);
  pen.stroke(tintOf(person), 1, chosen ? 0.7 : 0.3, person.stale ? [3, 4] : []);
}

function paintTrail(pen, camera, { person, pixel, trail }, now) {
  const colour = tintOf(person);
  let from = pixel;
  for (const [age, { point, left }] of trail.toReversed().entries()) {
    const fade = 1 - Math.max((now - left) / TRAIL_MS, age / TRAIL_POINTS);
    if (fade > 0) pen.path([from, (from = camera.toScreen(point))]).stroke(colour, 1 + 2 * fade, 0.55 * fade);
  }
}

function paintDot(pen, { person, pixel }, size, plain) {
  const colour = `device-${person.colour}`;
  if (!plain) pen.circle(pixel, size + 2).fill("surface");
  if (person.stale) pen.circle(pixel, size - 1).stroke(colour, 2);
  else pen.circle(pixel, size).fill(colour);
}

/** On the first side of the dot where it covers no other dot or name; or not at all. */
function paintLabels(pen, camera, markers, size, roomNames) {
  const dots = markers.map(({ pixel: [x, y] }) => [x - size, y - size, 2 * size, 2 * size]);
  const taken = [...roomNames, ...dots];
  const apart = (a, b, axis) => a[axis] > b[axis] + b[axis + 2] || b[axis] > a[axis] + a[axis + 2];
  const free = (spot) => taken.every((other) => apart(spot, other, 0) || apart(spot, other, 1));
  const gap = size + 5;
  pen.font(camera.width < 500 ? 11 : 12, 600);
  for (const { person, pixel } of markers) {
    const text = pen.shortened(person.label, 130);
    const width = pen.width(text) + 14;
    const inView = (left) => Math.max(2, Math.min(left, camera.width - width - 2));
    const spot = [
      [-width / 2, gap],
      [-width / 2, -gap - LABEL_HEIGHT],
      [gap, -LABEL_HEIGHT / 2],
      [-gap - width, -LABEL_HEIGHT / 2],
    ]
      .map(([right, down]) => [inView(pixel[0] + right), pixel[1] + down, width, LABEL_HEIGHT])
      .find(free);
    if (!spot) continue;
    taken.push(spot);
    pen
      .rounded(spot, LABEL_HEIGHT / 2)
      .fill("surface", 0.94)
      .stroke("line-strong", 1, 0.7);
    pen.text(text, [spot[0] + 7, spot[1] + 10], person.stale ? "muted" : "text");
  }
}
