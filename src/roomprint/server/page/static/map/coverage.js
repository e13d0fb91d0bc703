// How much of a floor the survey covers, and where to go on.

import { area, between, boxAround, contains, corners, distance } from "./geometry.js";

const REACH = 2.5; // metres around a scan that count as covered
const MOST_SPOTS = 4000;
const DETOUR = 6; // metres: a gap this much further away must be twice as large to come first

const NEIGHBOURS = [-1, 0, 1].flatMap((across) => [-1, 0, 1].map((up) => [across, up]));
const GRIDS = new WeakMap(); // by scene

export class Coverage {
  #rooms; // each {walls, points, spots, gaps}
  #outside; // the points in no room

  /** `points` are where the scene has scans. Only outlined rooms are expected to, and no scan covers through a wall. */
  constructor(scene, points) {
    if (!GRIDS.has(scene)) GRIDS.set(scene, grids(scene.shapes));
    this.#rooms = scene.shapes.map((shape, i) => {
      const [own, spots] = [points.filter(isIn(shape)), GRIDS.get(scene)[i]];
      const cells = Map.groupBy(own, (point) => String(cellOf(point)));
      const isCovered = ({ at }) => around(at, cells).some((point) => distance(point, at) <= REACH);
      return { walls: shape.points, points: own, spots, gaps: spots.filter((spot) => !isCovered(spot)) };
    });
    const inside = new Set(this.#rooms.flatMap((room) => room.points));
    this.#outside = points.filter((point) => !inside.has(point));
  }

  /** Of the rooms' area; null without outlines. */
  get share() {
    const total = (part) => this.#rooms.flatMap((room) => room[part]).reduce((sum, spot) => sum + spot.area, 0);
    return total("spots") ? 1 - total("gaps") / total("spots") : null;
  }

  /** The spot, as {at, room}, with the most uncovered floor around it for the way there. */
  next(from) {
    const ranked = this.#rooms.flatMap(({ gaps }) => {
      const cells = Map.groupBy(gaps, ({ at }) => String(cellOf(at)));
      return gaps.map((spot) => {
        const gained = around(spot.at, cells).filter(({ at }) => distance(at, spot.at) <= REACH).length * spot.area;
        return [gained / (DETOUR + (from ? distance(from, spot.at) : 0)), spot];
      });
    });
    return ranked.sort(([a], [b]) => b - a)[0]?.[1];
  }

  paint(pen, camera) {
    const tint = (points) => pen.circles(camera.pixels(points), REACH * camera.scale).fill("accent", 0.2);
    for (const { walls, points } of this.#rooms) pen.path(camera.pixels(walls), true).within(() => tint(points));
    tint(this.#outside);
  }
}

/** A point for each metre of the way. */
export function along(from, to) {
  const parts = Math.min(Math.ceil(distance(from, to)), MOST_SPOTS) || 1;
  return Array.from({ length: parts + 1 }, (_, part) => between(from, to, part / parts));
}

const cellOf = (point) => point.map((value) => Math.floor(value / REACH));

function around(point, cells) {
  const [column, row] = cellOf(point);
  return NEIGHBOURS.flatMap(([across, up]) => cells.get(String([column + across, row + up])) ?? []);
}

function isIn({ points, holes = [] }) {
  const [west, south, east, north] = boxAround(points);
  const isNear = ([x, y]) => west <= x && x <= east && south <= y && y <= north;
  return (at) => isNear(at) && contains(points, at) && !holes.some((hole) => contains(hole, at));
}

/** For each shape, spots about a metre apart, or further on a large floor. */
function grids(shapes) {
  const boxes = shapes.map(({ points }) => boxAround(points));
  const spanned = boxes.reduce((sum, box) => sum + area(corners(box)), 0);
  const spacing = Math.max(1, Math.sqrt(spanned / MOST_SPOTS));
  const ticks = (low, high) => {
    const count = Math.min(Math.ceil((high - low) / spacing), MOST_SPOTS);
    return Array.from({ length: count }, (_, i) => low + ((i + 0.5) * (high - low)) / count);
  };
  return shapes.map((shape, i) => {
    const [west, south, east, north] = boxes[i];
    const grid = ticks(west, east).flatMap((x) => ticks(south, north).map((y) => [x, y]));
    const inside = grid.filter(isIn(shape));
    const each = area(shape.points) / inside.length;
    return inside.map((at) => ({ at, room: shape.room, area: each }));
  });
}
