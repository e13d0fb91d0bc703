// Telling of an edit, and undoing it. The server keeps the list, so it is the same in every view and browser.

import { ask } from "../core/dialogs.js";
import { notify } from "../core/notices.js";
import { iconButton } from "../core/widgets.js";
import { ago } from "../core/words.js";

/** Say what an edit did, and offer to undo it. */
export function report(site, entry, more = "") {
  notify(`${entry.summary}. ${more}`, { undo: () => undo(site, entry.version) });
}

/** `inSight(entry)` says whether the user can see what would change. If not, they are asked first. */
export function undoButton(site, inSight = () => false, undone = () => {}) {
  const [entry] = site.undoable;
  const { version } = site;
  const undoAt = async (expected) => undone(await undo(site, expected));
  const text = entry && `${entry.summary}, ${ago(site.now() - entry.time)}.`;
  const confirm = () => ask({ title: "Undo the last change?", text, verb: "Undo", act: () => undoAt(version) });
  const onclick = () => (inSight(entry) ? undoAt() : confirm());
  return iconButton("undo", "Undo", onclick, { disabled: !entry, title: entry ? `Undo: ${entry.summary}` : "Undo" });
}

async function undo(site, version) {
  const entry = await site.edits.undo(version);
  notify(`Undone: ${entry.summary}.`);
  return entry;
}
