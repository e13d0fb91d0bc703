// Making and revoking keys.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { button, card, copyable, field, row, rows, select, textInput } from "../core/widgets.js";
import { ago, moment } from "../core/words.js";

const RIGHTS = { scan: "Send scans", learn: "Send scans and teach", read: "See who is where", admin: "Do everything" };
const ROLES = Object.entries(RIGHTS).toSpliced(-1, 0, ["read learn", "See who is where, and teach"]);

export function keysPanel(site, signal) {
  const element = h("div");

  async function add() {
    let made;
    const devices = [["", "All devices"], ...site.sortedDevices().map(({ name, label }) => [name, label])];
    const fields = [
      field("What it is for", textInput("name", { placeholder: "Hall tablet" })),
      field("It may", select(ROLES, "scan", { name: "right" })),
      field("For", select(devices, "", { name: "device" })),
      field("Last day", h("input", { type: "date", name: "last" }), "Leave it empty for a key that does not expire."),
    ];
    const act = async ({ name, right, device, last }) => {
      const expires = last ? new Date(`${last}T23:59:59`) / 1000 : null;
      made = await site.change("POST", "keys", { name, rights: right.split(" "), device: device || null, expires });
      reload();
    };
    if (await ask({ title: "New key", fields, verb: "Make the key", act })) {
      await ask({
        title: made.name,
        text: "Copy it now. It is not shown again.",
        fields: copyable("Key", made.secret),
      });
    }
  }

  function revoke({ id, name }) {
    const act = async () => {
      await site.change("DELETE", `keys/${id}`);
      reload();
    };
    return ask({
      title: `Revoke ${name}?`,
      text: "Whatever uses it stops at once.",
      verb: "Revoke",
      danger: true,
      act,
    });
  }

  function line(key) {
    const facts = [
      ...key.rights.map((right) => RIGHTS[right]),
      key.device && `only ${site.deviceLabel(key.device)}`,
      `made ${moment(key.created)}`,
      key.used ? `last used ${ago(site.now() - key.used)}` : "no use recorded",
      key.expires && `${key.expires > site.now() ? "expires" : "expired"} ${moment(key.expires)}`,
    ];
    const action = button("Revoke", () => revoke(key), "small.danger", { "aria-label": `Revoke ${key.name}` });
    return row(key.id, key.name, facts.filter(Boolean).join(" · "), action);
  }

  const reload = keepLoaded(signal, async () => {
    const keys = await site.get("keys");
    const about = h("p.muted", "A key lets a scanner, a program or another person in. Give each its own.");
    update(element, card(["Keys", button("New key", add, "small.primary")], about, rows(keys, line)));
  });
  return element;
}
