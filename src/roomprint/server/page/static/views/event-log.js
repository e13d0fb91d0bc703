// What has happened, newest first, narrowed by kind, place and device.

import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { button, callout, card, field, row, rows, select } from "../core/widgets.js";
import { moment } from "../core/words.js";
import { EVENT_TYPES, eventInWords } from "./event-words.js";
import { scopeOf, whereField, whoField } from "./scope.js";

const REFRESH_MS = 3000;
const FIRST_SHOWN = 8;
const MOST_SHOWN = 5000;
const KINDS = [["", "All events"], ["stayed too_few too_many", "Broken limits"], ...Object.entries(EVENT_TYPES)];

export function eventLog(site, signal) {
  const element = h("div");
  const choice = { kind: "", where: "", who: "" };
  let shown = FIRST_SHOWN;

  const choosing = (name) => ({
    onchange({ target }) {
      choice[name] = target.value;
      shown = FIRST_SHOWN;
      reload();
    },
  });

  function showOlder() {
    shown *= 5;
    reload();
  }

  async function list() {
    const type = choice.kind.split(" ").filter(Boolean);
    const { events } = await site.get("events", { type, ...scopeOf(choice), limit: shown + 1 });
    if (events.some(({ receiver }) => receiver)) await giveReceiversTitles(site, events);
    if (!events.length) return h("p.muted", "No such event yet.");
    return [
      rows(events.toReversed().slice(0, shown), eventRow),
      events.length > shown && shown < MOST_SHOWN && button("Show older", showOlder, "quiet.small"),
    ];
  }

  /** What was chosen may have been renamed or removed since. */
  function refusal(error) {
    if (![404, 422].includes(error.status)) throw error;
    return callout("warn", error.message);
  }

  async function load() {
    const [zones, listed] = await Promise.all([site.get("zones"), list().catch(refusal)]);
    const filters = h(
      "div.filters",
      field("Kind", select(KINDS, choice.kind, choosing("kind"))),
      whereField(site, zones, choice.where, "Anywhere", choosing("where")),
      whoField(site, choice.who, choosing("who")),
    );
    update(element, card("Latest events", filters, listed));
  }

  const reload = keepLoaded(signal, load, REFRESH_MS);
  return element;
}

async function giveReceiversTitles(site, events) {
  const titles = new Map((await site.get("emitters")).map(({ id, title }) => [id, title]));
  for (const event of events) event.title ??= titles.get(event.receiver);
}

function eventRow(event) {
  return row(event.id, eventInWords(event), [moment(event.time), event.limit].filter(Boolean).join(" · "));
}
