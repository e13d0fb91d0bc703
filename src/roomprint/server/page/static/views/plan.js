// The plan editor: a picture for each floor, its scale, room outlines and doors.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { Pager, button, field, fileButton, iconButton, row, segments, select } from "../core/widgets.js";
import { metres } from "../core/words.js";
import { blankScene, floorKey } from "../map/atlas.js";
import { FloorMap } from "../map/floor-map.js";
import { undoButton } from "./edits.js";
import { FloorBeneath } from "./plan-beneath.js";
import { earthControls } from "./plan-earth.js";
import { askForFloor, removeFloor, removePicture, uploadPicture } from "./plan-floors.js";
import { Points } from "./points.js";
import { TOOLS } from "./plan-tools.js";

const PICTURES = "image/png,image/jpeg,image/webp,image/gif";

export function planView(site, signal, asked) {
  const map = new FloorMap(site, signal, {
    tap: (point) => drawn(() => tool.tap(point)),
    grab: (point) => tool.grab?.(point),
    overlay,
    floorChosen: () => use(toolName),
  });
  const tools = h("div.plan-tools");
  map.element.append(tools);
  map.element.classList.add("editing");
  const side = h("aside.card.stack");
  const pager = new Pager(8, draw);
  const points = new Points(site, signal, () => map.repaint());
  const beneath = new FloorBeneath(site, signal, map);
  let [toolName, tool, movedBefore] = [];
  let toolInUse = new AbortController();

  function overlay(pen, camera) {
    beneath.paint(pen, camera);
    points.paint(pen, camera, map.scene);
    tool.overlay?.(pen, camera);
  }

  function use(name) {
    toolInUse.abort();
    toolInUse = new AbortController();
    const putDown = AbortSignal.any([signal, toolInUse.signal]);
    toolName = name;
    movedBefore = site.moved;
    const edit = site.edits.onPlanAsItIs();
    tool = TOOLS[name].make({ site, map, points, beneath, edit, use, drawn, signal: putDown });
    draw();
  }

  /** For what is begun beside the map, which on a phone is below it, and goes on in the map. */
  function goOnWith(name) {
    use(name);
    map.fit();
    map.element.scrollIntoView({ block: "nearest" });
  }

  /** Show what `work` changes, both at once and when it is done. */
  async function drawn(work) {
    const done = work();
    draw();
    await Promise.resolve(done).finally(draw);
  }

  function showFloors() {
    const floors = site.atlas.floors();
    // On a floor without a picture the view stays put while rooms are drawn.
    if (map.scene && !map.scene.picture && toolName === "outline" && map.camera.width) map.camera.moved = true;
    const before = map.scene?.key;
    map.setScenes(floors.length ? floors : [blankScene({})]);
    if (toolName && map.scene.key !== before) use(toolName);
  }

  async function changeFloor(adding) {
    const key = await askForFloor(site, map.scene, adding);
    if (key) map.chooseFloor(key);
    if (key && adding) goOnWith("outline");
  }

  async function upload(file) {
    const { scene } = map;
    await uploadPicture(site, scene, file);
    goOnWith(scene.picture ? "select" : "scale");
  }

  function floorSection() {
    const { scene } = map;
    const stored = site.atlas.floors().length > 0;
    return section(
      [
        scene.title,
        h(
          "div.actions",
          iconButton("edit", "Name or renumber this floor", () => changeFloor(false)),
          stored && iconButton("remove", "Remove this floor", () => removeFloor(site, scene)),
        ),
      ],
      beneath.control(),
    );
  }

  function pictureSection() {
    const { picture } = map.scene;
    const remove = () => removePicture(site, map.scene);
    const choose = (label, style) => fileButton(label, PICTURES, upload, style);
    if (!picture) {
      const about = h("p.muted", "A drawing or photo of this floor. Or draw rooms without one.");
      return section("Picture", about, h("div.actions", choose("Upload a picture", "small.primary")));
    }
    const [west, south, east, north] = picture.box;
    return section(
      "Picture",
      h("p.muted", `It covers ${metres(east - west)} by ${metres(north - south)}. If that is wrong, use Scale.`),
      h("div.actions", choose("Replace picture", "small"), button("Remove", remove, "small.quiet")),
    );
  }

  function roomSection() {
    const outlined = new Set(site.layout.outlines.map((outline) => outline.room));
    const missing = site.roomsLearned().filter((room) => !outlined.has(room));
    const { size } = map.scene.rooms;
    return section(
      "Rooms",
      h("p.muted", size ? `${size} outlined on this floor.` : "None outlined yet. Choose Room, and tap its corners."),
      missing.length > 0 && h("p", h("span.tag.warn", "Not outlined"), ` ${missing.join(" · ")}`),
    );
  }

  function addDoor() {
    const rooms = site.roomNames().map((room) => [room, room]);
    const end = (label, name, room) => field(label, select(rooms, room[0], { name }));
    const act = ({ from, to }) => site.edits.make({ do: "door", rooms: [from, to] });
    const fields = h("div.pair", end("From", "from", rooms[0]), end("To", "to", rooms[1]));
    return ask({ title: "Add a door", text: "Stairs and lifts count as doors.", fields, verb: "Add", act });
  }

  function doorSection() {
    const { rooms } = map.scene;
    const elsewhere = (room) => !rooms.has(room) && site.layout.outlines.some((outline) => outline.room === room);
    const doors = site.layout.doors.filter((door) => !door.every(elsewhere));
    const line = ([a, b]) => {
      const remove = iconButton("remove", `Remove the door from ${a} to ${b}`, () =>
        site.edits.make({ do: "door", rooms: [a, b], open: false }),
      );
      return row(`${a}\n${b}`, `${a} – ${b}`, null, remove);
    };
    return section(
      ["Doors", site.roomNames().length > 1 && button("Add a door", addDoor, "small")],
      doors.length ? pager.list(doors, line) : h("p.muted", "Doors between rooms make tracking steadier."),
    );
  }

  function showImported() {
    const outlined = [map.scene, ...site.atlas.floors()].find((scene) => scene.shapes.length);
    if (outlined) map.chooseFloor(outlined.key);
    goOnWith("select");
  }

  function earthSection() {
    const anchoring = () => goOnWith("anchor");
    return section("On the earth", earthControls(site, anchoring, showImported));
  }

  function draw() {
    const offered = Object.entries(TOOLS).filter(([, { suits }]) => !suits || suits(map.scene));
    if (!offered.some(([name]) => name === toolName)) return use("outline");
    const titles = offered.map(([name, { title }]) => [name, title]).filter(([, title]) => title);
    const inSight = (entry) => entry.floor != null && floorKey(entry) === map.scene.key;
    const undo = undoButton(site, inSight, (entry) => entry.floor != null && map.chooseFloor(floorKey(entry)));
    update(
      tools,
      h("div.spread", segments("Tool", titles, toolName, use), undo),
      h("div.spread", h("p", { "aria-live": "polite" }, tool.hint()), h("div.actions", tool.actions?.())),
    );
    const title = h(
      "div.spread",
      h("h1", "Plan"),
      button("Add a floor", () => changeFloor(true), "small"),
    );
    const header = h("div", title, h("p.muted", "Changes are saved as you go."));
    update(side, header, floorSection(), pictureSection(), roomSection(), doorSection(), earthSection());
    map.light(tool.lit?.() ?? []);
    map.repaint();
  }

  site.on("changed", signal, () => {
    const moved = site.moved !== movedBefore;
    if (moved && tool.unfinished?.()) notify(`${site.edits.whatMoved()}. Tap again.`, { bad: true });
    showFloors();
    if (moved) use(toolName);
    else draw();
  });
  showFloors();
  use(Object.hasOwn(TOOLS, asked) ? asked : map.scene.shapes.length ? "select" : "outline");
  return h("div.workspace", map.element, side);
}

function section(title, ...content) {
  const [name, action] = [title].flat();
  return h("section.part", { key: name }, h("div.spread", h("h2", name), action), content);
}
