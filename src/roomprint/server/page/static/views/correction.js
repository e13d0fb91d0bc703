// Teaching after the fact: the stay in progress, or a place that Health asks about.

import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { button, roomField } from "../core/widgets.js";
import { timeSpan } from "../core/words.js";

const OFFERED = 3; // rooms that take one tap

/** For a device that is here now: the likeliest other rooms, and any room by name. */
export function correction(site, device) {
  if (!site.may("learn") || ["away", "waiting"].includes(device.status)) return null;
  const say = (room) => teach(site, room, [{ device: device.name }]);
  const likely = [...(device.fix?.rooms ?? []).map(([room]) => room), ...site.roomsLearned()];
  const others = [...new Set(likely)].filter((room) => room !== device.fix?.room).slice(0, OFFERED);
  const another = () =>
    ask({
      title: `Where is ${device.label}?`,
      text: "It learns from the scans since the device came to rest there.",
      fields: roomField(site, "room", "Room"),
      verb: "Teach",
      act: ({ room }) => say(room),
    });
  const offer = (room) => h("button.chip", { key: room, onclick: () => say(room) }, room);
  const question = device.status === "located" ? "Wrong? It is in" : "It is in";
  return h(
    "div.chips",
    { role: "group", "aria-label": "It is in" },
    h("span.muted", question),
    others.sort().map(offer),
    h("button.chip", { onclick: another }, others.length ? "Another…" : "Name the room…"),
  );
}

export function visitWords(site, { device, start, end }) {
  return `${site.deviceLabel(device)}, ${timeSpan({ start, end })}`;
}

export function nameButton(site, visits) {
  const name = () =>
    ask({
      title: "What is this place called?",
      text: `It is where these were: ${visits.map((visit) => visitWords(site, visit)).join("; ")}.`,
      fields: roomField(site, "room", "A new room, or one that it belongs to"),
      verb: "Teach",
      act: ({ room }) => teach(site, room, visits),
    });
  return button("Name it", name, "small");
}

async function teach(site, room, stays) {
  const taught = [];
  for (const stay of stays) taught.push(await site.edits.inTurn(() => site.post("correction", { ...stay, room })));
  const edits = taught.filter(({ version }) => version != null);
  if (!edits.length) return notify(`${taught[0].room} has already learned from this stay.`);

  async function undo() {
    // Each undoing makes a version of its own.
    for (const undone of edits.keys()) {
      await site.change("DELETE", "correction", undefined, { version: edits.at(-1).version + undone });
    }
    notify("The correction is undone.");
  }

  const lost = edits.flatMap((edit) => edit.lost_rooms).map((name) => `${name} has no scans left.`);
  notify([...edits.map(({ summary }) => `${summary}.`), ...lost].join(" "), { undo });
}
