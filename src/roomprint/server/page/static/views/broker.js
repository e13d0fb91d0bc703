// The MQTT broker, and whether this site uses it.

import { request } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { button, callout, checkbox, field, row, textInput } from "../core/widgets.js";

const ORIGINS = { options: "Set when the server was started.", supervisor: "Found through Home Assistant." };
const PARTS = /^(\w+:\/\/)?(?:([^?]*)@)?(.*)$/; // of an address: scheme, user, and the rest

export function brokerPanel(site, signal) {
  const element = h("div.stack", { key: "broker" });

  const reload = keepLoaded(
    signal,
    async () => {
      const broker = site.me.owner ? await request("GET", "v1/broker") : { url: site.me.broker, origin: "options" };
      const settings = await site.settings();
      if (site.me.owner) site.me.broker = (await request("GET", "v1/me")).broker;
      draw(broker, settings);
    },
    2000,
  );

  function draw({ url, origin, connected, problem }, { mqtt }) {
    const facts = url
      ? [connected && "Connected.", site.me.owner && ORIGINS[origin]].filter(Boolean).join(" ")
      : `For ESPresense, gateways and MQTT events.${site.me.owner ? "" : " The server's owner can set one."}`;
    const actions = [
      site.me.owner && origin !== "options" && button(url ? "Change" : "Set the broker", () => change(url), "small"),
      origin === "page" && button("Leave", leave, "small.danger"),
    ];
    const onchange = ({ target }) => site.change("PATCH", "settings", { mqtt: target.checked }).then(reload);
    update(
      element,
      h("ul.rows", row("broker", url ?? "No broker", facts, actions)),
      problem && callout("bad", h("p", `The broker ${problem}`)),
      url && h("div", { onchange }, checkbox("mqtt", "This site uses it, so its readers see who is where", mqtt)),
    );
  }

  function change(url) {
    const [, scheme = "", user = "", rest] = (url ?? "").match(PARTS);
    const address = { value: scheme + rest, placeholder: "homeassistant.local", maxlength: 500 };
    return ask({
      title: "MQTT broker",
      fields: [
        field("Address", textInput("address", address), "Add :PORT unless it is 1883. For TLS, begin with mqtts://."),
        field("User", textInput("user", { value: decodeURIComponent(user), required: false })),
        field("Password", textInput("password", { type: "password", required: false, autocomplete: "new-password" })),
      ],
      act: (form) => request("PUT", "v1/broker", { body: { url: urlOf(form), password: form.password } }).then(reload),
    });
  }

  function leave() {
    return ask({
      title: "Leave the broker?",
      text: "Readings from it stop, and what was published there is cleared.",
      verb: "Leave",
      danger: true,
      act: () => request("DELETE", "v1/broker").then(reload),
    });
  }

  return element;
}

function urlOf({ address, user }) {
  const [, scheme = "mqtt://", given, rest] = address.match(PARTS);
  const login = given ?? encodeURIComponent(user);
  return `${scheme}${login && `${login}@`}${rest}`;
}
