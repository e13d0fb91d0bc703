// Access points, beacons and fixed receivers: their names, their rooms, and which replaces which.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { searchFor } from "../core/search.js";
import {
  Pager,
  card,
  field,
  iconButton,
  roomField,
  row,
  searchInput,
  select,
  textInput,
  waiting,
} from "../core/widgets.js";
import { byName } from "../core/words.js";

const USES = { dead: "gone", travelling: "moves about, so it is ignored", replaced: "replaced" };

export const labelOf = (emitter) => emitter.title ?? emitter.id;
export const placeOf = (site, id) => site.layout.emitters.find((place) => place.id === id);

/** Receivers, then those that are named or placed, then the loudest: whichever is likeliest the owner's. */
export async function loadEmitters(site) {
  const rank = ({ receiver, title, placed }) => (receiver ? 0 : title || placed ? 1 : 2);
  const level = (emitter) => (rank(emitter) < 2 ? 0 : (emitter.rssi ?? -200));
  const order = (a, b) => rank(a) - rank(b) || level(b) - level(a) || byName(labelOf(a), labelOf(b));
  return (await site.get("emitters")).sort(order);
}

export function emittersPanel(site, signal) {
  const plan = h("a", { href: site.link("plan", "emitters") }, "put it on the plan");
  const about = ["Access points, beacons and fixed receivers. Give each of your own a name and a room, or ", plan, "."];
  return card("Signal sources", h("p.muted", about), emitterList(site, signal));
}

export function emitterList(site, signal) {
  const list = h("div.stack");
  const pager = new Pager(8, draw);
  const search = searchInput("Find a signal source", draw);
  let emitters = [];

  function line(emitter) {
    const place = placeOf(site, emitter.id);
    const predecessor = emitters.find(({ id }) => id === emitter.replaces);
    const facts = [
      emitter.title && emitter.id,
      place?.room ? `in ${place.room}` : emitter.loudest && `loudest in ${emitter.loudest}`,
      place?.x != null && "on the plan",
      !emitter.receiver && emitter.rssi != null && `${Math.round(emitter.rssi)} dBm`,
      predecessor && `replaces ${labelOf(predecessor)}`,
      USES[emitter.use],
    ];
    return row(
      emitter.id,
      labelOf(emitter),
      facts.filter(Boolean).join(" · "),
      !place && !USES[emitter.use] && h(emitter.receiver ? "span.tag.warn" : "span.tag", "Not placed"),
      iconButton("edit", `Edit ${labelOf(emitter)}`, () => editEmitter(site, emitter, emitters)),
    );
  }

  function draw() {
    const finds = searchFor(search.value);
    const shown = emitters.filter(({ id, title, loudest }) => finds(id, title, placeOf(site, id)?.room ?? loudest));
    const heard = emitters.some((emitter) => !emitter.receiver && emitter.rssi != null);
    search.hidden = emitters.length <= pager.size && !search.value;
    update(
      list,
      emitters.length ? pager.list(shown, line) : waiting("They show here once a scanner or a receiver is connected."),
      heard && h("small.muted", "To find an access point, hold a scanner next to it. The loudest come first."),
    );
  }

  const load = async () => ((emitters = await loadEmitters(site)), draw());
  site.on("changed", signal, keepLoaded(signal, load, 5000));
  return h("div.stack", search, list);
}

function editEmitter(site, emitter, emitters) {
  const place = placeOf(site, emitter.id);
  const older = emitters.filter(({ id, use }) => id !== emitter.id && (use !== "unused" || id === emitter.replaces));
  const option = (other) => [other.id, labelOf(other) + (other.loudest ? `, loudest in ${other.loudest}` : "")];
  const choice = select([["", "None"], ...older.map(option)], emitter.replaces ?? "", { name: "replaces" });

  /** Only what was changed is sent: a receiver's own name may yet change, and the place may have a position. */
  function act({ title, room, replaces = "" }) {
    const changes = {};
    if (title !== (emitter.title ?? "")) changes.title = title || null;
    // A position in another room than the one that is now named would contradict it.
    if (room !== (place?.room ?? "")) changes.place = room ? { room } : null;
    if (replaces !== (emitter.replaces ?? "")) changes.replaces = replaces || null;
    if (Object.keys(changes).length) return site.edits.make({ do: "emitter", id: emitter.id, ...changes });
  }

  return ask({
    title: `Edit ${labelOf(emitter)}`,
    fields: [
      field("Name to show", textInput("title", { value: emitter.title, placeholder: emitter.id, required: false })),
      roomField(site, "room", "It is in", { value: place?.room, required: false }),
      older.length > 0 && field("It replaces", choice, "In the same spot. It takes over what was learned of that one."),
    ],
    act,
  });
}
