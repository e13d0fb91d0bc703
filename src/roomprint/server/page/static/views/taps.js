// A walk's taps on the map, and correcting one after the fact.

import { floorKey } from "../map/atlas.js";
import { distance, toCentimetres } from "../map/geometry.js";
import { report } from "./edits.js";
import { onScene, paintPin } from "./points.js";

export const spotOf = ({ x, y }) => [x, y];

/** Pairs of points, between which the surveyor walked on this floor. */
export function legsOn(scene, taps) {
  const legs = taps.slice(1).map((tap, i) => [taps[i], tap]);
  return legs.filter((leg) => leg.every((tap) => floorKey(tap) === scene.key)).map((leg) => leg.map(spotOf));
}

export function paintTaps(pen, camera, scene, taps, chosen) {
  for (const leg of legsOn(scene, taps)) pen.path(camera.pixels(leg)).stroke("accent", 2);
  for (const tap of taps.filter((other) => onScene(scene, other))) {
    pen
      .circle(camera.toScreen(spotOf(tap)), 5)
      .fill("surface")
      .stroke("accent", 2.5);
  }
  if (onScene(scene, chosen)) paintPin(pen, camera, chosen);
}

/** A stored walk. One tap on the map chooses one of its taps, and the next moves it. */
export class WalkReview {
  taps = [];
  steps = 0;
  #chosen = null; // an index into the taps

  constructor(site, session) {
    Object.assign(this, { site, session });
  }

  get hint() {
    if (this.#chosen !== null) return `Tap where tap ${this.#chosen + 1} belongs.`;
    return `The scans were placed by ${this.steps ? "steps" : "time"}. To move a tap, tap it.`;
  }

  get isMoving() {
    return this.#chosen !== null;
  }

  cancel() {
    this.#chosen = null;
  }

  async tap(map, at) {
    const [chosen, { site, session, taps }] = [this.#chosen, this];
    this.#chosen = chosen === null ? this.#nearest(map, at) : null;
    if (chosen === null || !onScene(map.scene, taps[chosen])) return;
    const [x, y] = toCentimetres(at);
    report(site, await site.edits.onPlanAsItIs()({ do: "move tap", session, tap: chosen, x, y }));
  }

  paint(pen, camera, scene, labels) {
    const scans = labels.filter((label) => onScene(scene, label)).map(spotOf);
    pen.circles(camera.pixels(scans), 3.5).fill("accent", 0.6);
    paintTaps(pen, camera, scene, this.taps, this.taps[this.#chosen]);
  }

  #nearest(map, at) {
    const away = this.taps.map((tap) => (onScene(map.scene, tap) ? distance(spotOf(tap), at) : Infinity));
    const least = Math.min(...away);
    return least <= 1.5 * map.reach ? away.indexOf(least) : null;
  }
}
