// Whole floors in the plan editor: their names and numbers, and their pictures.

import { Failure } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { OUTDATED } from "../core/edit-queue.js";
import { notify } from "../core/notices.js";
import { field, numberInput, textInput } from "../core/widgets.js";
import { floorKey, levelOf } from "../map/atlas.js";
import { report } from "./edits.js";

const GUESSED_WIDTH = 15; // metres, until the scale is set
const LARGEST_PICTURE = 20e6; // bytes, as the server has it

/** Change the floor of `scene`; or, if `adding`, add another. Resolves to its key, unless cancelled. */
export async function askForFloor(site, scene, adding) {
  const edit = site.edits.onPlanAsItIs();
  const above = Math.max(scene.floor, ...site.atlas.floors().map((other) => other.floor)) + 1;
  const number = numberInput("floor", { step: 1, min: -1000, max: 1000, value: adding ? above : scene.floor });
  const optional = (name, value) => textInput(name, { required: false, value });
  const fields = [
    field("Name", optional("name", adding ? "" : scene.name), "Such as Cellar or Attic. It may stay empty."),
    field("Number", number, "0 is the ground floor."),
    field("Building", optional("building", scene.building), "Only if there are several."),
  ];
  let key;
  const act = async ({ name, floor, building }) => {
    const level = { floor: Number(floor), building };
    await edit({ do: "floor", name, ...level, was: adding ? null : levelOf(scene) });
    key = floorKey(level);
  };
  await ask({ title: adding ? "Add a floor" : `Change ${scene.title}`, fields, verb: adding ? "Add" : "Save", act });
  return key;
}

export function removeFloor(site, scene) {
  const edit = site.edits.onPlanAsItIs();
  return ask({
    title: `Remove ${scene.title}?`,
    text: "Its picture and outlines go, with the points that were taught or placed on it. You can undo this for a week.",
    verb: "Remove",
    danger: true,
    act: async () => report(site, await edit({ do: "remove floor", ...levelOf(scene) })),
  });
}

/** The upload gets a name of its own, so the old picture stays until the new one is in the layout. */
export async function uploadPicture(site, scene, file) {
  const edit = site.edits.onPlanAsItIs();
  const name = `${Date.now().toString(36)}-${file.name.replace(/[^\w.-]+/g, "_").slice(-80)}`;
  notify("Uploading the picture…");
  try {
    // The server refuses at once, and a browser that is still sending may not hear why.
    if (file.size > LARGEST_PICTURE) throw new Failure("The picture is over 20 MB. Save it smaller, or as JPEG.", 413);
    const { width } = await site.change("PUT", "picture", file, { name });
    const [x, y, east] = scene.picture?.box ?? (scene.shapes.length ? scene.box : firstBox(site, scene));
    await edit({ do: "picture", ...levelOf(scene), plan: { image: name, metres_per_pixel: (east - x) / width, x, y } });
  } catch (error) {
    if (error.status === OUTDATED) await site.change("DELETE", "picture", undefined, { name });
    throw new Failure(`The upload failed, and the plan is as it was. ${error.message}`, error.status);
  }
  notify("The picture is saved.");
}

/** Floors lie above each other. */
function firstBox(site, scene) {
  const beneath = site.atlas.beneath(scene);
  return beneath?.picture?.box ?? beneath?.box ?? [0, 0, GUESSED_WIDTH];
}

export function removePicture(site, scene) {
  const edit = site.edits.onPlanAsItIs();
  const act = () => edit({ do: "picture", ...levelOf(scene) });
  return ask({ title: "Remove the picture?", text: "The rooms stay.", verb: "Remove", danger: true, act });
}
