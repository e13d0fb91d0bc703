// The floor below, seen through the one that is being drawn, so that they can be made to lie above each other.

import { h } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { checkbox } from "../core/widgets.js";

const PICTURE_ALPHA = 0.2;

export class FloorBeneath {
  #wanted = new Map(); // by floor
  #image = null; // {name, bitmap}
  #site;
  #map;
  #loadImage;

  constructor(site, signal, map) {
    this.#site = site;
    this.#map = map;
    this.#loadImage = keepLoaded(signal, async () => {
      const name = this.#pictureToShow()?.name;
      this.#image = name ? { name, bitmap: await site.atlas.image(name) } : null;
      map.repaint();
    });
  }

  /** Its outlines, if they are shown. */
  get shapes() {
    return this.#shown()?.shapes ?? [];
  }

  control() {
    const scene = this.#site.atlas.beneath(this.#map.scene);
    if (!scene) return null;
    const onchange = ({ target }) => {
      this.#wanted.set(this.#map.scene.key, target.checked);
      this.#map.repaint();
    };
    const label = `Show ${scene.title} ${scene.floor < this.#map.scene.floor ? "below" : "above"} it`;
    return h("div", { key: this.#map.scene.key, onchange }, checkbox("beneath", label, this.#isWanted()));
  }

  paint(pen, camera) {
    for (const { points } of this.shapes) pen.path(camera.pixels(points), true).stroke("muted", 1.25, 0.8, [6, 5]);
    const picture = this.#pictureToShow();
    if (picture?.name !== this.#image?.name) this.#loadImage();
    else if (picture) pen.image(this.#image.bitmap, camera.rectangle(picture.box), PICTURE_ALPHA);
  }

  /** Until the user says otherwise, on a floor that had no rooms when it was opened. */
  #isWanted() {
    const { key, shapes } = this.#map.scene;
    if (!this.#wanted.has(key)) this.#wanted.set(key, !shapes.length);
    return this.#wanted.get(key);
  }

  #shown() {
    return this.#map.scene && this.#isWanted() ? this.#site.atlas.beneath(this.#map.scene) : undefined;
  }

  /** Outlines are clearer, so a picture stands in only where there are none. */
  #pictureToShow() {
    return this.shapes.length ? undefined : this.#shown()?.picture;
  }
}
