// Choosing where and who: a room or a zone, and a device or a group. A choice is written KIND:NAME.

import { field, select } from "../core/widgets.js";
import { byName } from "../core/words.js";

const option = (kind, label) => (name) => [`${kind}:${name}`, label(name)];

export function groupNames(site) {
  return [...new Set([...site.devices.values()].map(({ group }) => group))].filter(Boolean).sort(byName);
}

export function whereField(site, zones, chosen, anywhere, more) {
  const rooms = site.roomNames().map(option("room", String));
  const options = [["", anywhere], ...Object.keys(zones).map(option("zone", (name) => `${name} (zone)`)), ...rooms];
  return field("Where", select(including(options, chosen), chosen, { name: "where", ...more }));
}

export function whoField(site, chosen, more) {
  const groups = groupNames(site).map(option("group", (name) => `${name} (group)`));
  const devices = site.sortedDevices().map(({ name, label }) => [`device:${name}`, label]);
  const options = [["", "All devices"], ...groups, ...devices];
  return field("Who", select(including(options, chosen), chosen, { name: "who", ...more }));
}

export function groupField(site, chosen) {
  const options = [["", "All devices"], ...groupNames(site).map(option("group", String))];
  return field("Group", select(including(options, chosen), chosen, { name: "who" }));
}

/** From the two choices to the API's fields. */
export function scopeOf({ where, who }) {
  return Object.fromEntries([where, who].filter(Boolean).map((choice) => choice.split(/:(.*)/s, 2)));
}

export function choicesOf(scope) {
  const choice = (...kinds) => kinds.map((kind) => scope[kind] && `${kind}:${scope[kind]}`).find(Boolean) ?? "";
  return { where: choice("room", "zone"), who: choice("device", "group") };
}

export function scopeInWords(site, { room, zone, device, group }, anywhere) {
  return `${device ? site.deviceLabel(device) : (group ?? "All devices")} · ${room ?? zone ?? anywhere}`;
}

/** What is chosen stays on offer when it no longer exists, so that nothing else passes for it. */
export function including(options, chosen) {
  return options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen.replace(/.*?:/, "")]];
}
