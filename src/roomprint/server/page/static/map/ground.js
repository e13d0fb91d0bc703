// Paints what stands still: the picture, the rooms, their doors and names, and the scale.

import { between, distance } from "./geometry.js";
import { DARK } from "./pen.js";

const DOOR_METRES = 1;

/** `lit` holds the names of the rooms to tint. Returns the rectangles that the rooms' names take up. */
export function paintGround(pen, camera, scene, image, lit) {
  pen.clear(camera);
  if (scene.schematic) {
    for (const { line } of scene.doors) pen.path(camera.pixels(line)).stroke("wall", 2.5, 0.7);
    for (const { room, box } of scene.shapes) {
      pen.rounded(camera.rectangle(box), Math.min(12, camera.scale / 2)).fill(lit.has(room) ? "room-lit" : "room");
      pen.stroke(lit.has(room) ? "accent" : "line-strong", 1.25, lit.has(room) ? 0.6 : 1);
    }
  } else {
    if (image) paintPicture(pen, camera.rectangle(scene.picture.box), image);
    else if (!scene.shapes.length) paintGrid(pen, camera);
    const wall = Math.max(1, Math.min(2.5, camera.scale / 12));
    for (const { room, points } of scene.shapes) {
      pen.path(camera.pixels(points), true);
      if (image) pen.fill("accent", lit.has(room) ? 0.18 : 0.05).stroke("accent", 1.5, 0.7);
      else pen.fill(lit.has(room) ? "room-lit" : "room").stroke("wall", wall);
    }
    for (const door of scene.doors) paintDoor(pen, camera, door, wall, image);
    for (const { ends } of scene.doorways) paintDoorway(pen, camera.pixels(ends), wall, image);
    for (const stairs of scene.stairs) paintStairs(pen, camera, stairs);
    paintScale(pen, camera);
  }
  const names = [...scene.rooms.values()].map((shape) =>
    paintName(pen, camera, shape, scene.schematic || lit.has(shape.room)),
  );
  return names.filter(Boolean);
}

function paintPicture(pen, rectangle, image) {
  const { context } = pen;
  context.save();
  context.fillStyle = "white";
  context.fillRect(...rectangle);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, ...rectangle);
  if (DARK.matches) {
    // A white sheet would glare. Invert it, and give it its own hues back.
    context.globalCompositeOperation = "difference";
    context.fillRect(...rectangle);
    context.globalCompositeOperation = "hue";
    context.drawImage(image, ...rectangle);
  }
  context.restore();
  pen.rounded(rectangle, 0).fill("room", 0.4).stroke("line-strong");
}

function paintDoor(pen, camera, { wall, line }, thickness, onPicture) {
  if (!wall) return pen.path(camera.pixels(line)).stroke("accent", 1.5, 0.5, [2, 6]);
  const half = Math.min(0.35, DOOR_METRES / 2 / distance(...wall));
  paintOpening(pen, camera.pixels([between(...wall, 0.5 - half), between(...wall, 0.5 + half)]), thickness, onPicture);
}

/** Its posts tell it from a door whose place is not known. */
function paintDoorway(pen, ends, thickness, onPicture) {
  paintOpening(pen, ends, thickness, onPicture);
  pen.circles(ends, thickness + 1.5).fill(onPicture ? "accent" : "wall");
}

function paintOpening(pen, ends, thickness, onPicture) {
  pen.path(ends);
  if (onPicture) pen.stroke("accent", 5);
  else pen.stroke("room", thickness + 1.5).stroke("wall", 1, 0.45, [1, 4]);
}

/** Three steps in the room's lower left corner, and which way they lead. */
function paintStairs(pen, camera, { box, up, down }) {
  const [left, top, width, height] = camera.rectangle(box);
  if (Math.min(width, height) < 20) return;
  const [x, y] = [left + 6, top + height - 6];
  const corner = (i) => [x + 4 * Math.ceil(i / 2), y - 4 * Math.floor(i / 2)];
  pen.path(Array.from({ length: 8 }, (_, i) => corner(i))).stroke("muted", 1.5);
  pen.font(12, 550);
  pen.text(up && down ? "↕" : up ? "↑" : "↓", [x + 19, y - 6], "muted");
}

function paintName(pen, camera, { room, box }, strong) {
  const [left, top, width, height] = camera.rectangle(box);
  if (width < 34 || height < 15 || !(camera.sees([left, top]) || width > 100)) return null;
  const size = camera.scale > 28 ? 13 : camera.scale > 18 ? 11.5 : 10;
  const inset = Math.max(3, Math.min(11, camera.scale / 4));
  pen.font(size, 550);
  const [x, y] = [left + inset, top + Math.min(inset + size / 2 + 1, height / 2)];
  const text = pen.shortened(room, width - 1.5 * inset);
  pen.text(text, [x, y], strong ? "text" : "muted");
  return [x, y - size / 2, pen.width(text), size];
}

/** A round number of metres that spans 30 to 75 pixels. */
function roundLength({ scale }) {
  const power = 10 ** Math.floor(Math.log10(30 / scale));
  return Number(([1, 2, 5, 10].find((step) => step * power * scale >= 30) * power).toPrecision(1));
}

function paintGrid(pen, camera) {
  const step = roundLength(camera) * camera.scale;
  const [x0, y0] = camera.toScreen([0, 0]).map((origin) => origin % step);
  for (let x = x0; x < camera.width; x += step) pen.rounded([Math.round(x), 0, 1, camera.height], 0).fill("line");
  for (let y = y0; y < camera.height; y += step) pen.rounded([0, Math.round(y), camera.width, 1], 0).fill("line");
}

function paintScale(pen, camera) {
  const length = roundLength(camera);
  const [width, y] = [length * camera.scale, camera.height - 12];
  pen.rounded([14, y - 1, width, 2], 1).fill("muted", 0.7);
  pen.font(11, 500);
  pen.text(`${length} m`, [width + 20, y], "muted");
}
