// Naming, adding and erasing devices.

import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import {
  Pager,
  callout,
  card,
  checkbox,
  dot,
  field,
  iconButton,
  row,
  searchInput,
  textInput,
  waiting,
} from "../core/widgets.js";
import { STATUS_NAMES, ago, count, placeName, volts } from "../core/words.js";
import { connectPanel } from "./connect.js";
import { report } from "./edits.js";
import { batteryTag } from "./finder.js";
import { groupNames } from "./scope.js";
import { twinsCard } from "./twins.js";

export function devicesPanel(site, signal) {
  const list = h("div");
  const groups = h("div");
  const [pager, groupPager] = [new Pager(10, draw), new Pager(5, draw)];
  const search = searchInput("Find a device", draw);

  function line(device) {
    const facts = [
      STATUS_NAMES[device.status] ?? placeName(device.fix),
      device.seen && `last scan ${ago(site.now() - device.seen)}`,
      device.group,
      device.battery && volts(device.battery.volts),
      device.title && device.name,
    ];
    return row(
      device.name,
      [dot(site.look(device), device.colour), h("span", device.label), batteryTag(device)],
      facts.filter(Boolean).join(" · "),
      iconButton("edit", `Edit ${device.label}`, () => edit(site, device)),
      iconButton("remove", `Erase ${device.label}`, () => erase(site, device)),
    );
  }

  function draw() {
    const devices = site.sortedDevices(search.value);
    search.hidden = site.devices.size <= pager.size && !search.value;
    update(list, site.devices.size ? pager.list(devices, line) : waiting("A device shows here with its first scan."));
    const names = groupNames(site);
    update(groups, names.length > 0 && card("Groups", groupPager.list(names, groupRow)));
  }

  function groupRow(name) {
    const members = [...site.devices.values()].filter(({ group }) => group === name);
    const rename = iconButton("edit", `Rename ${name}`, () => renameGroup(site, name));
    return row(name, name, count(members.length, "device"), rename);
  }

  site.on("devices", signal, draw);
  draw();
  return [
    twinsCard(site, signal, "device"),
    card("Devices", missingIrks(site, signal), search, list),
    groups,
    card("Connect a scanner", connectPanel(site, signal)),
  ];
}

function missingIrks(site, signal) {
  const element = h("div", { hidden: true });
  const reload = keepLoaded(signal, async () => {
    const irks = await site.get("irks");
    const names = Object.keys(irks).flatMap((device) => (irks[device] ? [] : site.deviceLabel(device)));
    const words = `A backup from this page holds no IRKs. Enter them again for: ${names.join(", ")}.`;
    element.hidden = !names.length;
    update(element, names.length > 0 && callout("warn", words));
  });
  site.on("changed", signal, reload);
  return element;
}

function edit(site, { name, label, title, group, enrolled, person, thing }) {
  return ask({
    title: `Edit ${label}`,
    fields: [
      field("Name to show", textInput("title", { value: title, placeholder: name, required: false })),
      field("Group", textInput("group", { value: group, required: false }), "For events and reports."),
      field(
        "Who carries it",
        textInput("person", { value: person, required: false }),
        "A person is where the device that moved last is.",
      ),
      field(
        "Identity resolving key",
        textInput("irk", { required: false }),
        "For gateways to follow a phone. It is never shown again.",
      ),
      checkbox("enrolled", "Track it with fixed receivers", enrolled),
      checkbox("thing", "It is a thing, and makes no room occupied", thing),
    ],
    act(form) {
      const names = {
        name,
        title: form.title || null,
        group: form.group || null,
        person: form.person || null,
        irk: form.irk || undefined,
      };
      return site.change("PATCH", "devices", [
        { ...names, enrolled: "enrolled" in form || Boolean(form.irk), thing: "thing" in form },
      ]);
    },
  });
}

function renameGroup(site, old) {
  return ask({
    title: `Rename ${old}`,
    text: "Its limits and webhooks follow.",
    fields: field("New name", textInput("renamed", { value: old })),
    verb: "Rename",
    anyway: "Make them one group",
    async act({ renamed }, merge) {
      report(site, await site.edits.make({ do: "rename group", old, new: renamed, merge }));
    },
  });
}

function erase(site, { name, label }) {
  return ask({
    title: `Erase ${label}?`,
    text:
      "Its scans and its history go for good, and so do keys, limits and webhooks that are only for it. " +
      "The rooms that it taught stay. If it scans again with another key, it comes back.",
    verb: "Erase",
    danger: true,
    act: () => site.change("DELETE", "device", undefined, { name }),
  });
}
