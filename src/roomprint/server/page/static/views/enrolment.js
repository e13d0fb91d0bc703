// Enrolling many tags from a list, after a look at how it was read.

import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { row, rows } from "../core/widgets.js";
import { count } from "../core/words.js";

const PREVIEWED = 5;

export async function enrolList(site, file) {
  const entries = await site.change("POST", "devices/list", file, { preview: true });
  const byChange = Object.groupBy(entries, ({ change }) => change);
  const tally = Object.entries(byChange).map(([change, own]) => `${own.length.toLocaleString()} ${change}`);
  const telling = ["changed", "new", "unchanged"].flatMap((change) => byChange[change] ?? []);
  const hidden = entries.length - PREVIEWED;
  await ask({
    title: `Enrol ${count(entries.length, "device")}?`,
    text: `${tally.join(", ")}. Check that the columns were understood.`,
    fields: [rows(telling.slice(0, PREVIEWED), entryRow), hidden > 0 && h("p.muted", `And ${count(hidden, "other")}.`)],
    verb: "Enrol",
    async act() {
      const enrolled = await site.change("POST", "devices/list", file);
      notify(`Enrolled ${count(enrolled.length, "device")}.`);
    },
  });
}

function entryRow({ line, name, title, group, irk, change }) {
  const facts = [title && name, group && `in the group ${group}`, irk && "with an IRK"];
  const tag = h(change === "changed" ? "span.tag.warn" : "span.tag", change);
  return row(line, title ?? name, facts.filter(Boolean).join(" · "), tag);
}
