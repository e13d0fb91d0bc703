// One site as the server has it now. Events: "devices", "changed" (survey, model or layout) and "refused".

import { Atlas } from "../map/atlas.js";
import { download, request, send } from "./api.js";
import { EditQueue } from "./edit-queue.js";
import { keepLoaded, repeat, retrying } from "./loading.js";
import { trouble } from "./notices.js";
import { searchFor } from "./search.js";
import { followTogether } from "./shared-stream.js";
import { byName } from "./words.js";

const STALE_SECONDS = 20;
const COLOURS = 8;

export class Site extends EventTarget {
  devices = new Map();
  online = false;
  rooms = [];
  model = null;
  #base;
  #loadsBegun = 0;
  #loadShown = 0;
  #clockOffset = 0;
  #lastHeard = 0;
  #colours = new Map();
  #life = new AbortController();

  constructor(name, me) {
    super();
    this.name = name;
    this.me = me;
    this.#base = `v1/sites/${name}`;
    this.atlas = new Atlas(this);
    const { signal } = this.#life;
    this.ready = Promise.all([this.#next("changed"), this.#next("devices")]);
    this.reload = keepLoaded(signal, () => this.load());
    this.edits = new EditQueue(this, signal);
    followTogether(`${this.#base}/stream`, signal, this.#apply.bind(this), this.#lose.bind(this));
    this.ready.then(() => repeat(signal, 2000, () => this.#emit("devices"))); // devices go stale by themselves
  }

  get title() {
    return this.me.titles[this.name];
  }

  close() {
    this.#life.abort();
    trouble(this);
  }

  /** Call `listener` after each of the named events, until `signal`. */
  on(events, signal, listener) {
    for (const event of events.split(" ")) this.addEventListener(event, () => void listener(), { signal });
  }

  /** Whether the key has this right for all devices. */
  may(right) {
    return Boolean(this.me.site_rights[this.name]?.includes(right)) && !this.me.device;
  }

  link(...parts) {
    return ["#", this.name, ...parts].join("/");
  }

  /** By the server's clock. It stands still while the server is lost, since nothing later is known. */
  now() {
    return this.online ? Date.now() / 1000 + this.#clockOffset : this.#lastHeard;
  }

  get(path, query) {
    return request("GET", `${this.#base}/${path}`, { query });
  }

  async settings() {
    return (await request("GET", this.#base)).settings;
  }

  post(path, body) {
    return request("POST", `${this.#base}/${path}`, { body });
  }

  blob(path, query) {
    return send("GET", `${this.#base}/${path}`, { query }, (response) => response.blob());
  }

  download(path, query) {
    return download(`${this.#base}/${path}`, query);
  }

  async change(method, path, body, query) {
    const reply = await request(method, `${this.#base}/${path}`, { body, query });
    this.reload();
    return reply;
  }

  roomsLearned() {
    return [...new Set([...this.rooms.map((room) => room.name), ...(this.model?.rooms ?? [])])];
  }

  /** Learned, outlined or behind a door. */
  roomNames() {
    const drawn = [...this.layout.outlines.map((outline) => outline.room), ...this.layout.doors.flat()];
    return [...new Set([...this.roomsLearned(), ...drawn])].sort(byName);
  }

  /** With `search`, only those that it finds by their name, group, carrier or room. */
  sortedDevices(search = "") {
    const finds = searchFor(search);
    const found = ({ name, label, group, person, fix }) => finds(`${label} ${group ?? ""}`, name, person, fix?.room);
    return [...this.devices.values()].filter(found).sort((a, b) => byName(a.label, b.label));
  }

  /** What to call a device, which may have been erased. */
  deviceLabel(name) {
    return this.devices.get(name)?.label ?? name;
  }

  /** The device's status; or "stale" if its scan is overdue or nothing listens, though it is not away. */
  look(device) {
    const overdue = this.now() - device.seen > Math.max(STALE_SECONDS, 2.5 * device.interval);
    return device.status === "located" && (overdue || device.unobserved_since || !this.online)
      ? "stale"
      : device.status;
  }

  /** Resolves once the site shows what the server has. `reload` does so in the background, until it succeeds. */
  async load() {
    const turn = ++this.#loadsBegun;
    const journal = () => (this.may("learn") ? this.get("edits") : {});
    const { version, moved, undoable } = await journal();
    const paths = ["layout", "pictures", ...(this.may("read") ? ["rooms", "model"] : [])];
    const asked = [request("GET", "v1/me"), ...paths.map((path) => this.get(path))];
    const [me, layout, pictures, rooms = [], model = null] = await Promise.all(asked);
    // What is shown must be of that version, since the next edit is based on both.
    if ((await journal()).version !== version) return this.load();
    if (turn < this.#loadShown) return;
    this.#loadShown = turn;
    rooms.sort((a, b) => byName(a.name, b.name));
    // `me` changes when the server comes back with another address or broker.
    Object.assign(this, { me, version, moved, undoable, layout, pictures, rooms, model });
    this.#emit("changed");
  }

  #apply(update, first) {
    this.#clockOffset = update.now - Date.now() / 1000;
    this.#lastHeard = update.now;
    if (first) {
      this.devices.clear();
      this.online = true;
      trouble(this);
    }
    for (const name of update.erased) this.devices.delete(name);
    for (const device of update.devices) {
      if (!this.#colours.has(device.name)) this.#colours.set(device.name, this.#colours.size % COLOURS);
      device.colour = this.#colours.get(device.name);
      device.label = device.title ?? device.name;
      this.devices.set(device.name, device);
    }
    if (first || update.site_changed) this.reload();
    this.#emit("devices");
  }

  #lose(failure) {
    this.online = false;
    trouble(this, retrying(failure));
    if ([401, 404].includes(failure.status)) this.#emit("refused");
    else if (this.devices.size) this.#emit("devices");
  }

  #emit(event) {
    this.dispatchEvent(new Event(event));
  }

  #next(event) {
    return new Promise((resolve) => this.addEventListener(event, resolve, { once: true }));
  }
}
