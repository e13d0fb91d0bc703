// Teaching, and what has been taught.

import { h, update } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { keepLoaded } from "../core/loading.js";
import { Pager, button, card, heading, iconButton, linkButton, row } from "../core/widgets.js";
import { count, moment } from "../core/words.js";
import { roomAt } from "../map/atlas.js";
import { FloorMap } from "../map/floor-map.js";
import { toCentimetres } from "../map/geometry.js";
import { report, undoButton } from "./edits.js";
import { inLesson } from "./lessons.js";
import { modelNews } from "./model-news.js";
import { Points, onScene, paintPin } from "./points.js";
import { forgetRoom, renameRoom } from "./rooms.js";
import { sessionName, sessionView } from "./session.js";
import { teachPanel } from "./teach.js";
import { twinsCard } from "./twins.js";
import { walkView } from "./walk.js";

export function surveyView(site, signal, session) {
  if (session === "walk") return walkView(site, signal);
  if (session) return sessionView(site, signal, Number(session));
  const map = new FloorMap(site, signal, { tap, overlay });
  const teach = teachPanel(site, signal, () => map.repaint());
  map.element.classList.add("teaching");
  const legend = "To teach a position too, tap where you stand. Tinted rooms have enough scans.";
  const walking = linkButton("Survey by walking", site.link("survey", "walk"), "small");
  map.element.append(h("div.legend.spread", h("span", legend), walking));
  const news = h("div");
  const lists = h("div.columns");
  const undo = h("span");
  const [roomPager, sessionPager, removalPager] = [new Pager(8, draw), new Pager(8, draw), new Pager(4, draw)];
  let removals = [];

  function tap(at) {
    const [x, y] = toCentimetres(at);
    teach.pick({ x, y, floor: map.scene.floor, building: map.scene.building }, roomAt(map.scene, at)?.room ?? "");
    map.repaint();
  }

  function overlay(pen, camera) {
    points.paint(pen, camera, map.scene);
    const running = [...site.devices.values()].map((device) => inLesson(device) && device.learning.label);
    for (const point of [teach.point(), ...running]) if (onScene(map.scene, point)) paintPin(pen, camera, point);
  }

  function roomState({ name, scans, distinct, sessions, enough }) {
    if (scans) {
      const tag = enough ? h("span.tag.good", "Enough") : h("span.tag.warn", "Needs more");
      return [tag, `${count(distinct, "scan")} in ${count(sessions, "session")}`];
    }
    if (site.model.rooms.includes(name))
      return [h("span.tag", "Not taught"), "Known from where the signal sources are"];
    return [h("span.tag.warn", "Not taught"), "Only on the plan"];
  }

  function roomRow(room) {
    const [tag, detail] = roomState(room);
    const admin = site.may("admin");
    const actions = [
      iconButton("plus", `Teach more of ${room.name}`, () => (teach.pick(null, room.name), scrollTo(0, 0))),
      admin && iconButton("edit", `Rename ${room.name}`, () => renameRoom(site, room.name)),
      admin && room.scans > 0 && iconButton("remove", `Forget ${room.name}`, () => forgetRoom(site, room)),
    ];
    return row(room.name, [h("span", room.name), tag], detail, actions);
  }

  function sessionRow(session) {
    const facts = [moment(session.start), site.deviceLabel(session.device), count(session.scans, "scan")];
    const link = { href: site.link("survey", session.id), "aria-label": `Review ${sessionName(session)}` };
    const action = h("a.button.small.quiet", link, "Review", icon("next"));
    return row(session.id, sessionName(session), facts.filter(Boolean).join(" · "), action);
  }

  function removalRow({ time, scans, rooms }) {
    const name = rooms.join(", ") || "Points";
    const restore = async () => report(site, await site.edits.make({ do: "restore", removed: time }));
    const action = button("Restore", restore, "small", { "aria-label": `Restore ${count(scans, "scan")} of ${name}` });
    return row(time, name, `${count(scans, "scan")}, removed ${moment(time)}`, action);
  }

  function draw() {
    map.setScenes(site.atlas.floors());
    map.element.hidden = !map.scene;
    map.light(site.rooms.filter((room) => room.enough).map((room) => room.name));
    map.repaint();
    const taught = new Set(site.rooms.map((room) => room.name));
    const untaught = site.roomNames().filter((name) => !taught.has(name));
    const rooms = [...site.rooms, ...untaught.map((name) => ({ name, enough: false, scans: 0 }))];
    rooms.sort((a, b) => a.enough - b.enough);
    const noRooms = h("p.muted", "None yet. Stand in a room, type its name, and start learning.");
    const noSessions = h("p.muted", "Each visit to a room shows here, so that you can correct it.");
    const sessions = points.sessions.filter((session) => session.scans).reverse();
    update(undo, site.may("admin") && undoButton(site));
    update(news, modelNews(site));
    update(
      lists,
      card("Rooms", rooms.length ? roomPager.list(rooms, roomRow) : noRooms),
      site.may("admin") && card("Sessions", sessions.length ? sessionPager.list(sessions, sessionRow) : noSessions),
      removals.length > 0 && card("Removed in the last week", removalPager.list(removals, removalRow)),
    );
  }

  const points = new Points(site, signal, () => queueMicrotask(draw));
  const reload = keepLoaded(signal, async () => {
    if (site.may("admin")) removals = await site.get("removals");
    draw();
  });
  site.on("changed", signal, reload);
  return h(
    "div.page.stack",
    heading("Survey", "Teach each room by walking around in it. A second visit on another day helps most.", undo),
    twinsCard(site, signal, "room"),
    h("div.lesson", card("Teach", teach.element, news), map.element),
    lists,
  );
}
