// Zones, limits on stays, webhooks, and the events that they lead to.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import {
  Pager,
  button,
  card,
  checkbox,
  field,
  iconButton,
  numberInput,
  row,
  rows,
  textInput,
} from "../core/widgets.js";
import { duration, exactDuration, moment, plain } from "../core/words.js";
import { choicesOf, scopeInWords, scopeOf, whereField, whoField } from "./scope.js";
import { webhooksCard } from "./webhooks.js";

const REFRESH_MS = 3000;
const LISTED_ROOMS = 12;

export function eventsPanel(site, signal) {
  const element = h("div.stack");
  const pager = new Pager(8, draw);
  let [zones, limits, webhooks, events] = [];

  async function change(...request) {
    const reply = await site.change(...request);
    reload();
    return reply;
  }

  /** A form for a new thing or, given its name, for an old one. `known` holds the names in use. */
  function edit(kind, known, old, fields, body) {
    const act = ({ name = old, ...form }) => {
      if (!old && Object.keys(known).some((other) => plain(other) === plain(name))) {
        throw new Error(`There is already a ${kind} ${name}. Choose another name.`);
      }
      return change("PUT", kind, body(form), { name });
    };
    return ask({ title: old ?? `New ${kind}`, fields: [!old && field("Name", textInput("name")), fields], act });
  }

  function editZone(name) {
    const own = name ? zones[name] : [];
    const rooms = [...new Set([...site.roomNames(), ...own])];
    const boxes = rooms.map((room, i) => checkbox(i, room, own.includes(room)));
    const body = (form) => ({ rooms: rooms.filter((_, i) => i in form) });
    return edit("zone", zones, name, h("fieldset.choices", h("legend", "Rooms"), boxes), body);
  }

  function editLimit(name) {
    const { where, who } = choicesOf(name ? limits[name] : {});
    const minutes = numberInput("minutes", { min: 0.1, max: 525_600, value: name && limits[name].seconds / 60 });
    const fields = [whereField(site, zones, where, "Any one room"), whoField(site, who), field("Minutes", minutes)];
    return edit("limit", limits, name, fields, (form) => ({ ...scopeOf(form), seconds: form.minutes * 60 }));
  }

  function list(title, kind, things, about, describe, editOne) {
    const remove = (name) => {
      const act = () => change("DELETE", kind, undefined, { name });
      return ask({ title: `Remove the ${kind} ${name}?`, verb: "Remove", danger: true, act });
    };
    const line = ([name, thing]) =>
      row(
        name,
        name,
        describe(thing),
        iconButton("edit", `Edit ${name}`, () => editOne(name)),
        iconButton("remove", `Remove ${name}`, () => remove(name)),
      );
    const add = button(`New ${kind}`, () => editOne(), "small");
    return card([title, add], h("p.muted", about), rows(Object.entries(things), line));
  }

  function draw() {
    const rooms = (own) => own.slice(0, LISTED_ROOMS).join(" · ") + (own.length > LISTED_ROOMS ? " …" : "");
    const limit = (one) => `${scopeInWords(site, one, "any one room")} · over ${exactDuration(one.seconds)}`;
    const none = h("p.muted", "An event shows here when a device enters or leaves a room, or goes silent.");
    update(
      element,
      list("Zones", "zone", zones, "A zone is a set of rooms, such as a ward or a floor.", rooms, editZone),
      list("Limits on stays", "limit", limits, "A device that stays longer causes an event.", limit, editLimit),
      webhooksCard(site, webhooks, zones, change),
      card("Latest events", events.length ? pager.list(events, eventRow) : none),
    );
  }

  const reload = keepLoaded(
    signal,
    async () => {
      [zones, limits, webhooks, { events }] = await Promise.all(
        ["zones", "limits", "webhooks", "events"].map((path) => site.get(path)),
      );
      events.reverse();
      draw();
    },
    REFRESH_MS,
  );
  return element;
}

function eventRow({ id, type, time, device, title, room, zone, seconds, limit }) {
  const place = room ?? zone;
  const words = {
    enter: `entered ${place}`,
    leave: `left ${place} after ${duration(seconds)}`,
    stayed: `has been in ${place} for ${duration(seconds)}`,
    silent: place ? `went silent in ${place}` : "went silent",
  };
  return row(id, `${title ?? device} ${words[type]}`, moment(time), limit && h("span.tag.warn", limit));
}
