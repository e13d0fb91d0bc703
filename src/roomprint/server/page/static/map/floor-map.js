// The map that several views share: floor buttons, two canvases and zooming.

import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { iconButton, segments, select } from "../core/widgets.js";
import { Camera } from "./camera.js";
import { attachGestures } from "./gestures.js";
import { paintGround } from "./ground.js";
import { Markers, shows } from "./markers.js";
import { DARK, Pen } from "./pen.js";

const HELP = "Map. Arrow keys move it, plus and minus zoom, and Enter taps its middle.";
const MOST_BUTTONS = 4;
const FINGER_PIXELS = 16;

export class FloorMap {
  camera = new Camera();
  markers = new Markers();
  scene = null;
  #scenes = [];
  #people = [];
  #lit = new Set();
  #image = null;
  #ground = new Pen();
  #top = new Pen();
  #floors = h("div.map-floors");
  #surface = h("div.map-surface", { tabindex: 0, role: "application", "aria-label": HELP });
  #groundStale = true;
  #roomNames = []; // where they are painted
  #frame = 0;
  #floorMemory; // its key in the tab's storage
  #followed;
  #hooks;
  #loadImage;

  /** Hooks, all optional: tap(point), grab(point), overlay(pen, camera) and floorChosen(). */
  constructor(site, signal, hooks = {}) {
    this.#hooks = hooks;
    this.#floorMemory = `roomprint.floor.${site.name}`;
    this.#surface.append(this.#ground.canvas, this.#top.canvas);
    const zoom = (factor) => () => (this.camera.zoom(factor), this.#moved());
    const zooming = h(
      "div.map-zoom",
      iconButton("minus", "Zoom out", zoom(1 / 1.5)),
      iconButton("plus", "Zoom in", zoom(1.5)),
      iconButton("fit", "Show all", () => this.fit()),
    );
    this.element = h("div.map", h("div.map-bar", this.#floors, zooming), this.#surface);
    attachGestures(this.#surface, this.camera, {
      moved: () => this.#moved(),
      fit: () => this.fit(),
      tap: (point) => this.scene && hooks.tap?.(point),
      grab: (point) => hooks.grab?.(point),
    });
    const sizes = new ResizeObserver(([{ contentRect }]) => {
      Object.assign(this.camera, { width: contentRect.width, height: contentRect.height });
      if (this.camera.moved) this.#moved();
      else this.fit();
    });
    sizes.observe(this.#surface);
    signal.addEventListener("abort", () => sizes.disconnect());
    DARK.addEventListener("change", () => this.#moved(), { signal });
    this.#loadImage = keepLoaded(signal, async () => {
      const name = this.scene?.picture?.name;
      this.#image = name ? { name, bitmap: await site.atlas.image(name) } : null;
      this.#moved();
    });
  }

  /** How many metres a tap may miss by. */
  get reach() {
    return FINGER_PIXELS / this.camera.scale;
  }

  /** Offer these scenes, and show the one with `key`; without it, stay on the same or on the last chosen. */
  setScenes(scenes, key = this.scene?.key ?? sessionStorage.getItem(this.#floorMemory)) {
    const old = this.scene;
    this.#scenes = scenes;
    this.scene = scenes.find((scene) => scene.key === key) ?? scenes[0] ?? null;
    if (this.scene && this.scene !== old) {
      const another = this.scene.key !== old?.key;
      if (another) this.markers.clear();
      if (another || !this.camera.moved) this.fit();
      this.#loadImage();
      this.#moved();
    }
    this.#showFloors();
  }

  /** Show this scene, also in the tab's other views and after a reload. */
  chooseFloor(key) {
    sessionStorage.setItem(this.#floorMemory, key);
    this.markers.chosen = null;
    this.setScenes(this.#scenes, key);
    this.#hooks.floorChosen?.();
  }

  /** Show located devices, each {name, label, colour, fix, stale}. The map follows the chosen one. */
  setPeople(people, atlas) {
    const followed = people.find((person) => person.name === this.markers.chosen)?.fix;
    const scenes = atlas.scenes(people.map((person) => person.fix));
    const lost = followed && !(this.scene && shows(this.scene, followed));
    this.#people = people;
    this.setScenes(scenes, lost ? scenes.find((scene) => shows(scene, followed))?.key : undefined);
    if (!this.scene) return;
    this.markers.place(people, this.scene);
    this.#follow(this.markers.followed);
    this.light(people.filter((person) => !person.stale).map((person) => person.fix.room));
    this.repaint();
  }

  /** Tint these rooms. */
  light(rooms) {
    const lit = new Set(rooms);
    if (lit.size === this.#lit.size && rooms.every((room) => this.#lit.has(room))) return;
    this.#lit = lit;
    this.#moved();
  }

  fit() {
    if (this.scene) this.camera.fit(this.scene.box, this.scene.schematic ? 46 : Infinity);
    this.#moved();
  }

  repaint() {
    if (!this.#frame) this.#frame = requestAnimationFrame(() => this.#paint());
  }

  /** Only when it moves, so that the user can look elsewhere meanwhile. */
  #follow(point) {
    if (point && point !== this.#followed && this.camera.moved) {
      this.camera.keepInView(point);
      this.#moved();
    }
    this.#followed = point;
  }

  #moved() {
    this.#groundStale = true;
    this.#surface.classList.toggle("zoomed", this.camera.moved);
    this.repaint();
  }

  #paint() {
    this.#frame = 0;
    const { scene, camera } = this;
    if (!scene || !camera.width) return;
    const image = this.#image?.name === scene.picture?.name ? this.#image?.bitmap : null;
    if (this.#groundStale) this.#roomNames = paintGround(this.#ground, camera, scene, image, this.#lit);
    this.#groundStale = false;
    this.#top.clear(camera);
    if (this.markers.paint(this.#top, camera, this.#roomNames)) this.repaint();
    this.#hooks.overlay?.(this.#top, camera);
  }

  #showFloors() {
    const choose = (key) => this.chooseFloor(key);
    const key = this.scene?.key;
    if (this.#scenes.length > MOST_BUTTONS) {
      const options = this.#scenes.map((scene) => [scene.key, scene.title]);
      update(this.#floors, select(options, key, { "aria-label": "Floor", onchange: (e) => choose(e.target.value) }));
      if (this.#floors.firstChild.value !== key) this.#floors.firstChild.value = key;
    } else {
      const present = (scene) => this.#people.filter(({ fix }) => shows(scene, fix)).length;
      const options = this.#scenes.map((s) => [s.key, [s.title, present(s) > 0 && h("span.tally", present(s))]]);
      update(this.#floors, segments("Floor", options, key, choose));
    }
  }
}
