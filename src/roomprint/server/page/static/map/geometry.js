// Plane geometry. A point is [x, y]; a box is [west, south, east, north].

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const between = (a, b, part) => [a[0] + (b[0] - a[0]) * part, a[1] + (b[1] - a[1]) * part];
export const middle = ([west, south, east, north]) => [(west + east) / 2, (south + north) / 2];
const edges = (points) => points.map((point, i) => [point, points[(i + 1) % points.length]]);
export const toCentimetres = (point) => point.map((value) => Math.round(value * 100) / 100);

export function corners([west, south, east, north]) {
  return [
    [west, south],
    [east, south],
    [east, north],
    [west, north],
  ];
}

export function boxAround(points) {
  const widen = ([w, s, e, n], [x, y]) => [Math.min(w, x), Math.min(s, y), Math.max(e, x), Math.max(n, y)];
  return points.reduce(widen, [Infinity, Infinity, -Infinity, -Infinity]);
}

export function area(points) {
  return Math.abs(edges(points).reduce((sum, [a, b]) => sum + a[0] * b[1] - b[0] * a[1], 0)) / 2;
}

export function contains(points, [x, y]) {
  return crossings(points, 1, y).filter((at) => at > x).length % 2 === 1;
}

/** Roughly the largest box inside a polygon, so that an L-shaped room has its name and its occupants in it. */
export function innerBox(points) {
  const [, south, , north] = boxAround(points);
  let best = [...points[0], ...points[0]];
  for (const part of [0.5, 0.2, 0.8]) {
    const y = south + (north - south) * part;
    for (const [west, east] of spans(points, 1, y)) {
      const heights = [0.1, 0.5, 0.9].map(
        (across) => spans(points, 0, west + (east - west) * across).find(([a, b]) => a <= y && y <= b) ?? [y, y],
      );
      const box = [west, Math.max(...heights.map(([low]) => low)), east, Math.min(...heights.map(([, high]) => high))];
      if (area(corners(box)) > area(corners(best))) best = box;
    }
  }
  return best;
}

/** The longest stretch along which two polygons' walls run within `gap` of each other, or null. */
export function sharedWall(first, second, gap) {
  let best = null;
  for (const [a, b] of edges(first)) {
    const length = distance(a, b);
    const along = ([x, y]) => ((x - a[0]) * (b[0] - a[0]) + (y - a[1]) * (b[1] - a[1])) / length;
    const beside = ([x, y]) => Math.abs((x - a[0]) * (b[1] - a[1]) - (y - a[1]) * (b[0] - a[0])) / length;
    for (const ends of edges(second).filter((edge) => edge.every((point) => beside(point) <= gap))) {
      const from = Math.max(0, Math.min(...ends.map(along)));
      const to = Math.min(length, Math.max(...ends.map(along)));
      if (to - from > (best ? distance(...best) : gap)) best = [from, to].map((at) => between(a, b, at / length));
    }
  }
  return best;
}

/** The point of a polygon's walls that is nearest, as {at, wall}. */
export function onWalls(points, point) {
  const feet = edges(points).map(([a, b]) => {
    const part = ((point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1])) / distance(a, b) ** 2;
    return { at: between(a, b, Math.min(Math.max(part || 0, 0), 1)), wall: [a, b] };
  });
  return feet.reduce((best, foot) => (distance(foot.at, point) < distance(best.at, point) ? foot : best));
}

/** Where the walls cross the line on which coordinate number `axis` is `value`. */
function crossings(points, axis, value) {
  return edges(points)
    .filter(([a, b]) => a[axis] > value !== b[axis] > value)
    .map(([a, b]) => between(a, b, (value - a[axis]) / (b[axis] - a[axis]))[1 - axis]);
}

function spans(points, axis, value) {
  const found = crossings(points, axis, value).sort((a, b) => a - b);
  return found.flatMap((at, i) => (i % 2 ? [[found[i - 1], at]] : []));
}
