// Connecting a phone by the app Sensor Logger, which sends its steps along with what it hears.

import { addresses, ownAddress } from "../core/api.js";
import { h } from "../core/dom.js";
import { madeKey } from "../core/made-keys.js";
import { copyable } from "../core/widgets.js";
import { outside, steps } from "./guides.js";

const APP = "https://www.tszheichoi.com/sensorlogger";

/** `keyField` offers to make a scan key, which then becomes part of the address. */
export function sensorLoggerGuide(site, device, keyField) {
  const key = madeKey(site, "scan");
  const source = `${addresses(site.me)[0] ?? ownAddress()}/v1/sites/${site.name}/sources/sensorlogger`;
  return [
    h("p", outside("Sensor Logger", APP), ", for Android and iPhone, sends scans and the steps between them."),
    steps(
      "Switch on Accelerometer, Gravity, Orientation, Magnetometer and Barometer, at 50 Hz or more.",
      "On Android, switch on Wi-Fi too. For Bluetooth beacons, choose them in the app.",
      "In its settings, enable HTTP Push with this address. Then start a recording.",
    ),
    key ? copyable("Push URL", `${source}?${new URLSearchParams({ device, key })}`) : keyField("Push URL"),
    h("small.muted", "Keep the address secret, and give each phone its own name after “device=”."),
    h("small.muted", "Android scans only every 30 s, until you turn off Wi-Fi scan throttling in Developer options."),
    h("small.muted", "An iPhone hears no Wi-Fi. If receivers track it, use that device's name, and it adds its steps."),
  ];
}
