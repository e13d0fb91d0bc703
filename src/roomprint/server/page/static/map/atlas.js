// What there is to draw for a site: a scene for each floor, and a diagram of the rooms.
// A scene is {key, title, floor, building, name, box, shapes, rooms (shapes by name), doors, doorways, stairs, picture,
// schematic}.

import { byName, floorName } from "../core/words.js";
import { arrange } from "./diagram.js";
import { area, boxAround, contains, corners, distance, innerBox, middle, onWalls, sharedWall } from "./geometry.js";

const THICKEST_WALL = 0.5;
const BLANK = [0, 0, 16, 11];

export const floorKey = (place) => `${place.floor ?? 0} ${place.building ?? ""}`;
export const levelOf = ({ floor, building }) => ({ floor, building });
export const isDrawn = (scene) => Boolean(scene.picture) || scene.shapes.length > 0;

export class Atlas {
  unoutlined = false; // whether any room has no outline
  #site;
  #stamp;
  #drawn = [];
  #bare = new Map();
  #diagram = null;
  #images = new Map();

  constructor(site) {
    this.#site = site;
    site.addEventListener("changed", () => this.#rebuild());
  }

  /** The floors that the layout has. */
  floors() {
    return this.#drawn;
  }

  /** The floor to line this one up with: the nearest drawn one below it, or for the lowest the one above. */
  beneath({ floor, building }) {
    const others = this.#drawn.filter((other) => other.building === building && isDrawn(other));
    return others.findLast((other) => other.floor < floor) ?? others.find((other) => other.floor > floor);
  }

  /** The scene of a fix's floor, if the fix or the plan tells which that is. */
  floorOf(fix) {
    if (fix.floor == null) return this.#drawn.find((scene) => scene.rooms.has(fix.room));
    return this.#drawn.find((scene) => scene.key === floorKey(fix)) ?? blankScene(fix);
  }

  /** Rooms and doors as boxes and lines, or null without rooms. */
  diagram() {
    const names = this.#site.roomNames();
    return names.length ? (this.#diagram ??= diagramScene(names, this.#site.layout.doors)) : null;
  }

  /** Enough scenes to show every room, and these fixes. */
  scenes(fixes) {
    const floors = this.#drawn.filter(isDrawn);
    const drawn = new Set(floors.map((scene) => scene.key));
    for (const fix of fixes) if (fix.x != null && !drawn.has(floorKey(fix))) this.#cover(fix);
    const bare = [...this.#bare.values()].filter((scene) => !drawn.has(scene.key)).sort(byFloor);
    const diagram = this.unoutlined ? [this.diagram()] : [];
    const outlined = this.#site.layout.outlines.length || this.#site.model?.columns.includes("x");
    return outlined ? [...floors, ...diagram, ...bare] : [...diagram, ...floors, ...bare];
  }

  /** The decoded picture. It is fetched once, unless that fails. */
  image(name) {
    if (!this.#images.has(name)) {
      const image = this.#site.blob("picture", { name }).then(createImageBitmap);
      image.catch(() => this.#images.delete(name));
      this.#images.set(name, image);
    }
    return this.#images.get(name);
  }

  #rebuild() {
    const { layout, pictures } = this.#site;
    const names = this.#site.roomNames();
    const stamp = JSON.stringify([layout, pictures, names]);
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    const pins = layout.emitters.filter((emitter) => emitter.x != null);
    const onFloors = [...pins.map(levelOf), ...layout.plans, ...layout.outlines, ...layout.floors];
    const places = new Map(onFloors.map((place) => [floorKey(place), place]));
    this.#drawn = [...places.values()].map((place) => floorScene(place, layout, pictures)).sort(byFloor);
    for (const scene of this.#drawn.filter((other) => !isDrawn(other))) {
      const own = pins.filter((pin) => floorKey(pin) === scene.key).map(({ x, y }) => [x, y]);
      scene.box = boxAround([...corners(this.beneath(scene)?.box ?? BLANK), ...own]);
    }
    this.#diagram = null;
    this.#bare.clear();
    this.unoutlined = names.some((name) => !this.#drawn.some((scene) => scene.rooms.has(name)));
    for (const name of this.#images.keys()) if (!pictures.some((p) => p.name === name)) this.#images.delete(name);
  }

  /** Positions on a floor that nobody has drawn get a grid, which grows to hold them. */
  #cover(fix) {
    const old = this.#bare.get(floorKey(fix));
    if (old && contains(corners(old.box), [fix.x, fix.y])) return;
    const around = corners([fix.x - 6, fix.y - 6, fix.x + 6, fix.y + 6]);
    this.#bare.set(floorKey(fix), {
      ...(this.#drawn.find((scene) => scene.key === floorKey(fix)) ?? blankScene(fix)),
      box: boxAround([...around, ...(old ? corners(old.box) : [])]),
    });
  }
}

export function blankScene({ floor, building, name = "" }) {
  const place = { floor: floor ?? 0, building: building ?? "", name };
  return {
    ...place,
    key: floorKey(place),
    title: floorName(place),
    box: BLANK,
    shapes: [],
    rooms: new Map(),
    doors: [],
    doorways: [],
    stairs: [],
  };
}

/** The smallest shape that holds the point. */
export function roomAt(scene, point) {
  return scene.shapes.findLast(
    (shape) => contains(shape.points, point) && !shape.holes?.some((hole) => contains(hole, point)),
  );
}

/** The walls that pass a point, nearest first, each as {at, wall, room}. */
export function wallsNear(scene, point, reach = THICKEST_WALL) {
  const away = ({ at }) => distance(at, point);
  const walls = scene.shapes.flatMap(({ room, points, holes = [] }) =>
    [points, ...holes].map((ring) => ({ room, ...onWalls(ring, point) })),
  );
  return walls.filter((wall) => away(wall) <= reach).sort((a, b) => away(a) - away(b));
}

/** A doorway as {at, ends, rooms}, unless its wall has gone. */
function onItsWall({ x, y, width }, scene) {
  const walls = wallsNear(scene, [x, y]);
  if (!walls.length) return [];
  const [a, b] = walls[0].wall;
  const part = width / 2 / distance(a, b);
  const ends = [-part, part].map((by) => [x + (b[0] - a[0]) * by, y + (b[1] - a[1]) * by]);
  return [{ at: [x, y], ends, rooms: walls.map(({ room }) => room) }];
}

function byFloor(a, b) {
  return byName(a.building, b.building) || a.floor - b.floor;
}

function floorScene(place, layout, pictures) {
  const scene = blankScene(place);
  const here = (other) => floorKey(other) === scene.key;
  scene.shapes = layout.outlines
    .map((outline, index) => ({ ...outline, index }))
    .filter(here)
    .map((shape) => ({ ...shape, box: innerBox(shape.points) }))
    .sort((a, b) => area(b.points) - area(a.points)); // a room inside another lies on top
  // A room may have several outlines. Its name and its occupants go in the largest.
  scene.rooms = new Map(scene.shapes.toReversed().map((s) => [s.room, s]));
  scene.doorways = (layout.doorways ?? []).filter(here).flatMap((way) => onItsWall(way, scene));
  const isPlaced = (door) => scene.doorways.some(({ rooms }) => door.every((room) => rooms.includes(room)));
  scene.doors = doorsBetween(
    scene.rooms,
    layout.doors.filter((door) => !isPlaced(door)),
    THICKEST_WALL,
  );
  scene.stairs = stairsFrom(scene, layout);
  const plan = layout.plans.find(here);
  const size = pictures.find((picture) => picture.name === plan?.image);
  if (size) {
    const [east, north] = [plan.x + size.width * plan.metres_per_pixel, plan.y + size.height * plan.metres_per_pixel];
    scene.picture = { name: plan.image, box: [plan.x, plan.y, east, north] };
  }
  const points = [...scene.shapes.flatMap((shape) => shape.points), ...(size ? corners(scene.picture.box) : [])];
  return { ...scene, box: points.length ? boxAround(points) : BLANK };
}

/** The rooms with a door to another floor, each as {box, up, down}. */
function stairsFrom(scene, { doors, outlines }) {
  const floors = new Map(outlines.map(({ room, floor }) => [room, floor]));
  const climbs = [...doors, ...doors.map((door) => door.toReversed())].filter(
    ([from, to]) => scene.rooms.has(from) && !scene.rooms.has(to) && (floors.get(to) ?? scene.floor) !== scene.floor,
  );
  return [...Map.groupBy(climbs, ([from]) => from)].map(([room, own]) => ({
    box: scene.rooms.get(room).box,
    up: own.some(([, to]) => floors.get(to) > scene.floor),
    down: own.some(([, to]) => floors.get(to) < scene.floor),
  }));
}

function diagramScene(names, doors) {
  const boxes = arrange(names, doors, innerWidth < 760 ? 0.9 : 1.5);
  const shapes = [...boxes].map(([room, box]) => ({ room, box, points: corners(box) }));
  const rooms = new Map(shapes.map((shape) => [shape.room, shape]));
  const box = boxAround(shapes.flatMap((shape) => shape.points));
  return {
    key: "diagram",
    title: "Diagram",
    schematic: true,
    box,
    shapes,
    rooms,
    doors: doorsBetween(rooms, doors, -1),
  };
}

/** Each door as the wall that its rooms share, if they do, and the line between their middles. */
function doorsBetween(rooms, doors, gap) {
  return doors
    .map((door) => door.map((room) => rooms.get(room)))
    .filter(([a, b]) => a && b)
    .map(([a, b]) => ({ wall: sharedWall(a.points, b.points, gap), line: [middle(a.box), middle(b.box)] }));
}
