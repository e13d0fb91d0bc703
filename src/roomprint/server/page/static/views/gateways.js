// Connecting Bluetooth gateways.

import { addresses, ownAddress } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { copyable, fileButton, segments } from "../core/widgets.js";
import { enrolList } from "./enrolment.js";

const MAKERS = {
  ruuvi: {
    title: "Ruuvi",
    http: "Under Cloud Options, send to your own HTTP server at this address, with a scan key as the bearer token.",
    mqtt: "Or send by MQTT, with the topic prefix left as it is.",
    more: "For tags of other makers, let it scan all beacons under Bluetooth Scanning.",
  },
  minew: {
    title: "Minew",
    http: "Upload by HTTP to this address, with Basic authentication: any user, and a scan key as the password.",
    mqtt: "Or upload by MQTT, with the topic left as it is.",
    more: "Choose a JSON data format. JSON-RAW tells the most.",
  },
  theengs: {
    title: "Theengs or OpenMQTTGateway",
    mqtt: "Let it publish by MQTT under home/, and give each gateway a name of its own.",
    more: "Have it scan without a pause, and publish all devices.",
  },
};

/** A function that draws the guide. `keyField` shows a scan key. */
export function gatewaysGuide(site, keyField) {
  const element = h("div.stack");
  let maker = "ruuvi";

  function draw() {
    const { http, mqtt, more } = MAKERS[maker];
    const { broker } = site.me;
    const address = `${addresses(site.me)[0] ?? ownAddress()}/v1/sites/${site.name}/sources/${maker}`;
    const titles = Object.entries(MAKERS).map(([name, { title }]) => [name, title.split(" ")[0]]);
    update(
      element,
      segments("Maker", titles, maker, (name) => ((maker = name), draw())),
      !http && h("p", `For ${MAKERS[maker].title}.`),
      http && [h("p", http), copyable("Address for the gateway", address), keyField()],
      h("p", `${mqtt} ${broker ? `The broker is ${broker}.` : "That needs a broker, which this server has not yet."}`),
      h("p", more),
      h("p.muted", "Only enrolled tags are tracked. A list is CSV with the columns device, title and group."),
      h(
        "div.actions",
        fileButton("Enrol a list", ".csv,.tsv,.txt", (file) => enrolList(site, file), "small"),
      ),
    );
  }

  return () => (draw(), element);
}
