// Health's entries that are not about the model: the disk, receivers, batteries and webhooks.

import { ask } from "../core/dialogs.js";
import { button, linkButton } from "../core/widgets.js";
import { ago, bytes, count, days, volts } from "../core/words.js";
import { listed } from "./experience.js";
import { item } from "./findings.js";

/** `name(id)` is what to call a receiver. */
export function serverFaults(site, { receivers, unreadable, webhooks, disk, scan_days }, settings, { name, reload }) {
  const admin = site.may("admin");
  const go = (label, ...to) => admin && linkButton(label, site.link(...to), "small");
  const flat = site.sortedDevices().filter(({ battery }) => battery?.low_since != null);

  const forget = (id) =>
    ask({
      title: `Was ${name(id)} taken away?`,
      text: "It is then no longer missed. If it reports again, it comes back.",
      verb: "Forget it",
      act: () => site.change("DELETE", "receiver", undefined, { name: id }).then(reload),
    });

  const faults = [
    disk?.low && {
      title: "Little disk space",
      message: `Only ${bytes(disk.free)} is left.`,
      advice: "Free some, or keep scans for less long.",
      action: go("Settings", "settings", "site"),
    },
    scan_days < settings.scan_days && {
      title: "Scans give way",
      message: `The disk is low, so raw scans are kept for ${days(scan_days)} instead of ${days(settings.scan_days)}.`,
      advice: "The survey and the history are not affected. Free some space, or keep scans for less long.",
      action: go("Settings", "settings", "site"),
    },
    ...receivers
      .filter(({ silent }) => silent)
      .map(({ name: id, advice }) => ({
        title: "Silent receiver",
        message: `${name(id)} is silent.`,
        advice,
        action: admin && button("It was taken away", () => forget(id), "small"),
      })),
    flat.length > 0 && {
      title: "Low batteries",
      message: `${listed(flat.map(({ label, battery }) => `${label} (${volts(battery.volts)})`))}.`,
      advice: "Change them before the tags fall silent.",
    },
    ...unreadable.map(({ source, messages, problem }) => ({
      title: "Unreadable messages",
      message: `${count(messages, "message")} from ${source} since the server started.`,
      advice: problem,
    })),
    ...webhooks.map(({ host, failure, since }) => ({
      title: "A webhook is failing",
      message: `Some events for ${host} began to wait ${ago(site.now() - since)}. ${failure}`,
      advice: "They go out once it is not paused and answers 2xx, also to an event that it has no use for.",
      action: go("Events", "settings", "events"),
    })),
  ];
  return faults.filter(Boolean).map(item);
}
