// Who did what, newest first.

import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { button, card, row, rows } from "../core/widgets.js";
import { moment } from "../core/words.js";

const AT_ONCE = 30;

export function auditPanel(site, signal) {
  const element = h("div");
  let [entries, more] = [[], false];

  async function load(before) {
    const older = await site.get("audit", { before, limit: AT_ONCE });
    [entries, more] = [before ? [...entries, ...older] : older, older.length === AT_ONCE];
    update(
      element,
      card(
        "Audit log",
        h("p.muted", "Who signed in, changed something, or looked at where a device has been."),
        rows(entries, line),
        more && button("Show older", () => load(entries.at(-1).id), "quiet.small"),
      ),
    );
  }

  function line({ id, time, text, actor, key, address, device }) {
    const facts = [device && site.deviceLabel(device), moment(time), key ? `${actor} (key ${key})` : actor, address];
    return row(id, text, facts.filter(Boolean).join(" · "));
  }

  keepLoaded(signal, load);
  return element;
}
