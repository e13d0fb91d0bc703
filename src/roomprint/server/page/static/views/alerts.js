// What is wrong now. An alert stays until its cause has ended.

import { h, update } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { keepLoaded } from "../core/loading.js";
import { Pager, row } from "../core/widgets.js";
import { age } from "../core/words.js";
import { alertInWords } from "./event-words.js";

const REFRESH_MS = 3000;
const SHOWN = 3;

/** `choose(device)` is called for an alert that is about one. */
export function alertsPanel(site, signal, choose) {
  const element = h("section.callout.warn.alerts", { "aria-label": "Alerts", hidden: true });
  const pager = new Pager(SHOWN, draw);
  let alerts = [];

  function line(alert) {
    const { type, limit, device, receiver, room, since } = alert;
    const words = alertInWords(alert);
    const title = device ? h("button.link.covering", { onclick: () => choose(device) }, words) : words;
    const facts = [receiver ? room : limit, `for ${age(site.now() - since)}`];
    return row(JSON.stringify([type, limit, device, receiver, room]), title, facts.filter(Boolean).join(" · "));
  }

  function draw() {
    element.hidden = !alerts.length;
    update(element, icon("warning"), h("div", pager.list(alerts, line)));
  }

  async function load() {
    // Batteries and receivers are for an engineer, and must not push a broken limit out of sight.
    const canWait = ({ limit }) => !limit;
    alerts = (await site.get("alerts")).sort((a, b) => canWait(a) - canWait(b) || b.since - a.since);
    draw();
  }

  keepLoaded(signal, load, REFRESH_MS);
  return element;
}
