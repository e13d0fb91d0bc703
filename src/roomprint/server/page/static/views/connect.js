// The exact values that each kind of scanner needs, and the scans as they arrive.

import { INGRESS, LOOPBACK, addresses, ownAddress } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { forgetRevokedKeys, madeKey, rememberKey } from "../core/made-keys.js";
import {
  Pager,
  button,
  callout,
  copyable,
  dot,
  field,
  row,
  rows,
  segments,
  textInput,
  waiting,
} from "../core/widgets.js";
import { ago, count } from "../core/words.js";
import { brokerPanel } from "./broker.js";
import { gatewaysGuide } from "./gateways.js";
import { GUIDES, outside, steps } from "./guides.js";
import { sensorLoggerGuide } from "./sensor-logger.js";

const RECENT_SECONDS = 30;
const KINDS = [
  ["android", "Android"],
  ["iphone", "iPhone"],
  ["sensorLogger", "Sensor Logger"],
  ["watch", "Apple Watch"],
  ["tag", "Tag"],
  ["computer", "Computer"],
  ["homeAssistant", "Home Assistant"],
  ["espresense", "ESPresense"],
  ["gateway", "Gateway"],
];
const FIND3_APP = "https://github.com/schollz/find3-android-scanner";

export function loopbackWarning() {
  if (INGRESS) {
    return callout("warn", h("p", "For that, give the add-on a port, under Configuration, Network, and restart it."));
  }
  return callout(
    "warn",
    h("p", "Only this computer can reach the server. For a phone, stop the server and start it as before, adding:"),
    h("pre", "--host 0.0.0.0"),
  );
}

export function connectPanel(site, signal) {
  const element = h("div.stack");
  const pager = new Pager(8, draw);
  let kind = "android";
  let [nearby, refusals, receivers, broker] = [[], [], new Map(), null];
  let deviceName = "phone"; // which stays, once the scanner that was given it has connected
  for (let number = 2; site.devices.has(deviceName); number++) deviceName = `phone${number}`;

  function keyField(label, right = "scan", name = "Scanners") {
    async function makeKey() {
      rememberKey(site.name, await site.change("POST", "keys", { rights: [right], name }));
      draw();
    }
    const secret = madeKey(site, right);
    return secret ? copyable(label, secret) : h("div.field", h("span", label), button("Make a key for it", makeKey));
  }

  function android() {
    const [address, ...others] = addresses(site.me);
    return [
      GUIDES.android(),
      heardNearby(),
      h("h3", "Or without receivers"),
      h(
        "p",
        "The phone can scan for Wi-Fi itself, with Sensor Logger (see above) or with ",
        outside("FIND3's scanner app", FIND3_APP),
        ", which is no longer maintained. Join the same network as the server, and type in:",
      ),
      !address && loopbackWarning(),
      h("div.pair", keyField("Family name"), copyable("Device name", deviceName)),
      address && copyable("Server address", address),
      others.length > 0 && h("small.muted", `If that address does not work, try ${others.join(" or ")}.`),
      h("p", "Leave the app on tracking, with no location, and start scanning."),
      h("small.muted", "Keep the family name secret."),
    ];
  }

  const sensorLogger = () => [
    !addresses(site.me).length && loopbackWarning(),
    sensorLoggerGuide(site, deviceName, keyField),
  ];

  const computer = () => [
    h("p", "On a laptop or Raspberry Pi that has roomprint, run this. It asks for the key."),
    copyable("Command", `roomprint scan --send ${addresses(site.me)[0] ?? ownAddress()}`),
    keyField("Key"),
  ];

  function homeAssistant() {
    if (INGRESS) {
      return [
        h(
          "p",
          "Install the roomprint integration by HACS. Home Assistant then offers to add it, with nothing to type.",
        ),
        heardNearby(),
      ];
    }
    return [
      steps(
        "Install the roomprint integration, by HACS or by copying, and put each Bluetooth proxy in its area.",
        "On a Shelly, set the Bluetooth scanner mode, which is disabled at first.",
        "Add roomprint under Settings, Devices & services, with these:",
      ),
      !addresses(site.me).length && loopbackWarning(),
      copyable("Address", addresses(site.me)[0] ?? ownAddress()),
      keyField("Key", "admin", "Home Assistant"),
      heardNearby(),
    ];
  }

  function espresense() {
    broker ??= brokerPanel(site, signal);
    if (!site.me.broker) {
      return [h("p", "ESPresense nodes hear phones, watches and tags. Give the server their MQTT broker."), broker];
    }
    const [, host, port] = site.me.broker.match(/(.+):(\d+)/);
    return [
      h("p", "Name each node after its room, and give it this MQTT broker, with a user and password that it accepts:"),
      h("div.pair", copyable("Server", host), copyable("Port", port)),
      (LOOPBACK.test(host) || host === "core-mosquitto") &&
        h("small.muted", "That means this computer. Give the nodes its address on your network."),
      broker,
      heardNearby(),
    ];
  }

  const makers = gatewaysGuide(site, () => keyField("Scan key"));
  const gateway = () => [!addresses(site.me).length && loopbackWarning(), makers(), heardNearby()];

  function heardNearby() {
    const pointer = kind in GUIDES && " See Home Assistant, ESPresense or Gateway above.";
    if (!receivers.size) return h("p.muted", "No receiver has reported yet.", pointer);
    // It asks, since the list moves under the finger, and Home Assistant makes lasting ids from the first name.
    const track = ({ device, name }) =>
      ask({
        title: `Track ${name ?? device}?`,
        fields: field(
          "Name to show",
          textInput("title", { value: name, placeholder: "Anna's phone", required: false }),
        ),
        verb: "Track",
        act: ({ title }) =>
          site.change("PATCH", "devices", [{ name: device, title: title || null, enrolled: true }]).then(listen),
      });
    const heard = (near) =>
      row(
        near.device,
        near.name ?? near.device,
        `${Math.round(near.rssi)} dBm at ${receivers.get(near.receiver) ?? near.receiver}`,
        button("Track", () => track(near), "small", { "aria-label": `Track ${near.name ?? near.device}` }),
      );
    return [
      h("p", `${count(receivers.size, "receiver")} reported. What you hold next to one comes to the top here.`),
      nearby.length ? pager.list(nearby, heard) : waiting("No new device has been heard yet."),
      h("p.muted", "Nothing is stored about a device until you track it."),
    ];
  }

  function draw() {
    const refused = ({ time, reason }) => h("p", `A scan was refused ${ago(site.now() - time)}. ${reason}`);
    const choose = (chosen) => ((kind = chosen), draw(), listen());
    update(
      element,
      segments("Kind of scanner", KINDS, kind, choose),
      { android, sensorLogger, computer, homeAssistant, espresense, gateway }[kind]?.() ?? [
        GUIDES[kind](),
        heardNearby(),
      ],
      refusals.length > 0 && callout("bad", refusals.slice(0, 3).map(refused)),
    );
  }

  async function load() {
    await forgetRevokedKeys(site);
    receivers = new Map((await site.get("receivers")).map(({ name, title }) => [name, title]));
    if (receivers.size) nearby = await site.get("nearby");
    // A fault that ended before the latest good scans has been mended.
    const mended = [...site.devices.values()].reduce((time, { seen }) => Math.max(time, seen ?? 0), 0) - RECENT_SECONDS;
    refusals = (await site.get("refusals")).filter(({ time }) => time > mended);
    draw();
  }

  const listen = keepLoaded(signal, load, 2000);
  return element;
}

/** The devices that scanned last. */
export function arrivals(site) {
  const latest = [...site.devices.values()].filter((device) => device.scans).sort((a, b) => b.seen - a.seen);
  const line = (device) =>
    row(
      device.name,
      [dot("located", device.colour), device.label],
      [
        `${count(device.scans, "scan")}. The last came ${ago(site.now() - device.seen)} `,
        device.heard ? `and heard ${count(device.heard, "signal")}.` : "and heard nothing: turn on Wi-Fi and location.",
      ],
    );
  return latest.length ? rows(latest.slice(0, 3), line) : waiting("Waiting for the first scan…");
}
