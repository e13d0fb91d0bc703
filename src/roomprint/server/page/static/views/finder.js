// Narrowing Live to what is looked for: by words, by group, and nearest to a room first.

import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { dot, field, row, searchInput, select } from "../core/widgets.js";
import { STATUS_NAMES, age, ago, placeName } from "../core/words.js";
import { groupNames, including } from "./scope.js";

const OFFERED_FROM = 12; // devices, unless they have groups
const REFRESH_MS = 3000;

export class Finder {
  #site;
  #choice;
  #ranks = new Map(); // by device, from the nearest
  #selects = h("div.halves");
  #search;
  #changed;
  #loadRanks;

  /** `asked` is the choice as the address holds it, so that a bookmark finds the nearest pump. */
  constructor(site, signal, asked, changed) {
    const given = new URLSearchParams(asked);
    this.#site = site;
    this.#changed = changed;
    this.#choice = { group: given.get("group") ?? "", near: given.get("near") ?? "" };
    this.#search = searchInput("Find a device or room", changed);
    this.element = h("div.stack.finder", this.#search, this.#selects);
    this.#loadRanks = keepLoaded(signal, () => this.#rank(), REFRESH_MS);
  }

  get active() {
    return Boolean(this.#search.value.trim() || this.#choice.group || this.#choice.near);
  }

  /** The nearest first; without a room to be near to, by name. Those that are in no known room come last. */
  devices() {
    const { group } = this.#choice;
    const found = this.#site.sortedDevices(this.#search.value).filter((device) => !group || device.group === group);
    const lost = (device) => device.status !== "located";
    const rank = (device) => this.#ranks.get(device.name) ?? this.#ranks.size;
    return found.sort((a, b) => lost(a) - lost(b) || rank(a) - rank(b));
  }

  draw() {
    const site = this.#site;
    const groups = groupNames(site);
    const chooser = (label, name, none, values) => {
      const options = including([["", none], ...values.map((value) => [value, value])], this.#choice[name]);
      const onchange = ({ target }) => this.#choose(name, target.value);
      return options.length > 1 && field(label, select(options, this.#choice[name], { key: name, onchange }));
    };
    this.element.hidden = site.devices.size < OFFERED_FROM && !groups.length && !this.active;
    update(
      this.#selects,
      chooser("Group", "group", "Any", groups),
      chooser("Nearest to", "near", "Anywhere", site.roomNames()),
    );
  }

  #choose(name, value) {
    this.#choice[name] = value;
    const chosen = Object.entries(this.#choice).filter(([, given]) => given);
    history.replaceState(null, "", this.#site.link("live", new URLSearchParams(chosen)));
    this.#loadRanks();
    this.#changed();
    this.element.scrollIntoView({ block: "start" }); // on a phone, what is found lies below the fold
  }

  async #rank() {
    const { near } = this.#choice;
    if (!near && !this.#ranks.size) return;
    const nearest = near ? await this.#site.get("devices", { near }) : [];
    this.#ranks = new Map(nearest.map(({ name }, rank) => [name, rank]));
    this.#changed();
  }
}

/** A device that was found: where it is, and for how long it has lain there. */
export function foundRow(site, device, choose) {
  const { name, label, status, fix, since, seen } = device;
  const look = site.look(device);
  const whereabouts =
    status === "located"
      ? [site.atlas.floorOf(fix)?.title, placeName(fix), since && `for ${age(site.now() - since)}`]
      : [STATUS_NAMES[status], status === "away" && fix?.room && `last in ${fix.room}`];
  const heard = (look === "stale" || look === "away") && `heard ${ago(site.now() - seen)}`;
  return row(
    name,
    [dot(look, device.colour), h("button.link.covering", { onclick: () => choose(name) }, label)],
    [...whereabouts, heard].filter(Boolean).join(" · "),
    batteryTag(device),
  );
}

export function batteryTag({ battery }) {
  return battery?.low_since != null && h("span.tag.warn", "Low battery");
}
