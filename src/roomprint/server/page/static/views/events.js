// Zones, limits, webhooks, and the events that they lead to.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { button, card, checkbox, field, iconButton, numberInput, row, rows, textInput } from "../core/widgets.js";
import { exactDuration, plain } from "../core/words.js";
import { eventLog } from "./event-log.js";
import { choicesOf, groupField, scopeInWords, scopeOf, whereField, whoField } from "./scope.js";
import { webhooksCard } from "./webhooks.js";

const REFRESH_MS = 3000;
const LISTED_ROOMS = 12;
const MINUTES = { min: 0.1, max: 525_600 };

// A kind's `form(site, zones, old)` gives the fields of its dialog, and `body(values)` for what is then sent.
const ZONE = {
  title: "Zones",
  noun: "zone",
  path: "zone",
  about: "A zone is a set of rooms, such as a ward or a floor.",
  describe: (site, rooms) => rooms.slice(0, LISTED_ROOMS).join(" · ") + (rooms.length > LISTED_ROOMS ? " …" : ""),
  form(site, zones, own = []) {
    const offered = [...new Set([...site.roomNames(), ...own])];
    const boxes = offered.map((room, i) => checkbox(i, room, own.includes(room)));
    function body(values) {
      const rooms = offered.filter((_, i) => i in values);
      if (!rooms.length) throw new Error("Choose at least one room.");
      return { rooms };
    }
    return { fields: h("fieldset.choices", h("legend", "Rooms"), boxes), body };
  },
};

const LIMIT = {
  title: "Limits on stays",
  noun: "limit",
  path: "limit",
  about: "A device that stays longer causes an event, and shows on Live until it leaves.",
  describe: (site, limit) => `${scopeInWords(site, limit, "any one room")} · over ${exactDuration(limit.seconds)}`,
  form(site, zones, limit = {}) {
    const { where, who } = choicesOf(limit);
    const minutes = numberInput("minutes", { ...MINUTES, value: limit.seconds && limit.seconds / 60 });
    return {
      fields: [whereField(site, zones, where, "Any one room"), whoField(site, who), field("Minutes", minutes)],
      body: (values) => ({ ...scopeOf(values), seconds: values.minutes * 60 }),
    };
  },
};

const PAR_LEVEL = {
  title: "Par levels",
  noun: "par level",
  path: "limit",
  about: "Too few or too many devices in a place cause an event, and show on Live until that ends.",
  describe(site, level) {
    const bounds = [
      level.at_least != null && `at least ${level.at_least}`,
      level.at_most != null && `at most ${level.at_most}`,
      level.seconds && `after ${exactDuration(level.seconds)}`,
    ];
    return [scopeInWords(site, level, "anywhere"), ...bounds].filter(Boolean).join(" · ");
  },
  form(site, zones, level = {}) {
    const { where, who } = choicesOf(level);
    const bound = (name, min) => numberInput(name, { step: 1, min, required: false, value: level[name] });
    const minutes = numberInput("minutes", { ...MINUTES, required: false, value: level.seconds && level.seconds / 60 });
    const fields = [
      whereField(site, zones, where, "Anywhere"),
      groupField(site, who),
      h("div.halves", field("At least", bound("at_least", 1)), field("At most", bound("at_most", 0))),
      field("Minutes of grace", minutes, "For how long the count may be wrong before it is told."),
    ];
    function body(values) {
      if (!values.at_least && !values.at_most) throw new Error("Give the least, the most, or both.");
      const number = (text, unit = 1) => (text ? text * unit : null);
      const bounds = { at_least: number(values.at_least), at_most: number(values.at_most) };
      return { ...scopeOf(values), ...bounds, seconds: number(values.minutes, 60) };
    }
    return { fields, body };
  },
};

const kindOf = (limit) => (limit.at_least == null && limit.at_most == null ? LIMIT : PAR_LEVEL);

export function eventsPanel(site, signal) {
  const element = h("div.stack");
  let [zones, limits, webhooks] = [];

  async function change(...request) {
    const reply = await site.change(...request);
    reload();
    return reply;
  }

  /** A form for a new thing or, given its name, for an old one. */
  function edit(kind, old) {
    const known = kind === ZONE ? zones : limits;
    const { fields, body } = kind.form(site, zones, old && known[old]);
    const act = ({ name = old, ...values }) => {
      if (!old && Object.keys(known).some((other) => plain(other) === plain(name))) {
        throw new Error(`There is already a ${kind.path} ${name}. Choose another name.`);
      }
      return change("PUT", kind.path, body(values), { name });
    };
    return ask({ title: old ?? `New ${kind.noun}`, fields: [!old && field("Name", textInput("name")), fields], act });
  }

  function list(kind, entries) {
    const remove = (name) => {
      const act = () => change("DELETE", kind.path, undefined, { name });
      return ask({ title: `Remove the ${kind.noun} ${name}?`, verb: "Remove", danger: true, act });
    };
    const line = ([name, thing]) =>
      row(
        name,
        name,
        kind.describe(site, thing),
        iconButton("edit", `Edit ${name}`, () => edit(kind, name)),
        iconButton("remove", `Remove ${name}`, () => remove(name)),
      );
    const add = button(`New ${kind.noun}`, () => edit(kind), "small");
    return card([kind.title, add], h("p.muted", kind.about), rows(entries, line));
  }

  async function load() {
    [zones, limits, webhooks] = await Promise.all(["zones", "limits", "webhooks"].map((path) => site.get(path)));
    const limitsOf = (kind) => Object.entries(limits).filter(([, limit]) => kindOf(limit) === kind);
    update(
      element,
      list(ZONE, Object.entries(zones)),
      list(LIMIT, limitsOf(LIMIT)),
      list(PAR_LEVEL, limitsOf(PAR_LEVEL)),
      webhooksCard(site, webhooks, zones, change),
    );
  }

  const reload = keepLoaded(signal, load, REFRESH_MS);
  return [element, eventLog(site, signal)];
}
