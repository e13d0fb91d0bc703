// Renaming and forgetting rooms.

import { Failure } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { OUTDATED } from "../core/edit-queue.js";
import { field, roomField, select } from "../core/widgets.js";
import { count } from "../core/words.js";
import { floorKey } from "../map/atlas.js";
import { report } from "./edits.js";

/** Where the layout has this outline by now. */
export function outlineIndex(site, shape) {
  const identity = (outline) => JSON.stringify([outline.room, floorKey(outline), outline.points]);
  const index = site.layout.outlines.map(identity).indexOf(identity(shape));
  if (index < 0) throw new Failure(`${shape.room} was changed meanwhile, so this was not saved.`, OUTDATED);
  return index;
}

/** Given one of the room's outlines, that may be renamed alone. */
export function renameRoom(site, old, shape) {
  const scans = site.rooms.find((room) => room.name === old)?.scans;
  const outlines = site.layout.outlines.filter((outline) => outline.room === old).length;
  const parts = [outlines > 1 && count(outlines, "outline"), scans && count(scans, "scan")].filter(Boolean);
  const extents = [
    ["", "Choose…"],
    ["outline", "Only this outline"],
    ["room", `The whole room: ${parts.join(", ")}`],
  ];
  const unsure = shape && parts.length > 0;
  async function act({ renamed, extent }, merge) {
    const whole = { do: "rename", old, new: renamed, merge };
    const alone = () => ({
      do: "outline",
      index: outlineIndex(site, shape),
      points: shape.points,
      room: renamed,
      merge,
    });
    // A bare outline may take the name of a room that is taught but not yet drawn, with no question.
    const joins = !unsure && site.roomNames().includes(renamed);
    report(site, await site.edits.make(shape && (extent === "outline" || joins) ? alone : whole));
  }
  return ask({
    title: `Rename ${old}`,
    text: "Renaming a whole room also changes its doors, its scans and its history.",
    fields: [
      roomField(site, "renamed", "New name", { value: old }),
      unsure && field("What to rename", select(extents, "", { name: "extent", required: true })),
    ],
    verb: "Rename",
    anyway: "Make them one room",
    act,
  });
}

export function forgetRoom(site, { name, scans }) {
  return ask({
    title: `Forget ${name}?`,
    text: `This removes its ${count(scans, "scan")}. You can restore them for a week.`,
    verb: "Forget",
    danger: true,
    act: async () => report(site, await site.edits.make({ do: "forget", room: name })),
  });
}
