// What the site keeps, and signing in and out.

import { Failure, INGRESS, request, signOut } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { formValues, h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { notify } from "../core/notices.js";
import { button, card, checkbox, field, fileButton, linkButton, numberInput, row, textInput } from "../core/widgets.js";
import { plain } from "../core/words.js";
import { brokerPanel } from "./broker.js";
import { showPhoneLink } from "./phone-link.js";

export function sitePanel(site, signal) {
  const { me } = site;
  const fresh = site.may("admin") && !site.devices.size && !site.rooms.length;
  const restore = (file) => site.change("POST", "import", file).then(() => notify("The backup is restored."));
  const showCode = () => showPhoneLink(site.me);
  const leave = () => signOut(me).then(() => restart(site));
  const removeSite = () => remove(site);
  const entry = (title, detail, action) => row(title, title, detail, action);
  const small = (label, onclick, style = "") => button(label, onclick, `small.${style}`);
  const who = me.name ? `as ${me.name}` : me.owner ? "as the owner" : "with a key";
  const access = [
    me.owner && entry("Your phone", "Sign in there with its camera.", small("Show code", showCode)),
    me.owner && entry("Another site", "With its own rooms and keys.", linkButton("Add a site", "#new-site", "small")),
    fresh && entry("Backup", "Fill this empty site from a backup.", fileButton("Restore", ".gz", restore, "small")),
    !INGRESS && entry("This browser", `Signed in ${who}.`, small("Sign out", leave)),
    me.owner && entry("This site", "With its survey, plan and history.", small("Remove", removeSite, "danger")),
  ];
  return [
    site.may("admin") && card("Name, keeping and timing", settingsForm(site, signal)),
    site.may("admin") && card("MQTT broker", brokerPanel(site, signal)),
    card("Access", h("ul.rows", access)),
    h("p.muted.footnote", `roomprint ${me.version} · `, h("a", { href: "docs" }, "API reference")),
  ];
}

function settingsForm(site, signal) {
  const form = h("form.stack", { onsubmit });
  let settings;

  async function onsubmit() {
    const { title, limited, ...numbers } = formValues(form);
    const wanted = { title, history_days: null };
    for (const name in numbers) wanted[name] = Number(numbers[name]);
    const act = async () => {
      ({ settings } = await site.change("PATCH", "settings", wanted));
      notify("Saved.");
    };
    const shorter = ["scan_days", "history_days"].some(
      (name) => (wanted[name] ?? Infinity) < (settings[name] ?? Infinity),
    );
    if (!shorter) return act();
    await ask({
      title: "Keep less?",
      text: "What is older is deleted now, for good.",
      verb: "Keep less",
      danger: true,
      act,
    });
  }

  keepLoaded(signal, async () => {
    settings = await site.settings();
    const number = (name, label, hint, more) =>
      field(label, numberInput(name, { value: settings[name], min: 0.1, max: 36_500, ...more }), hint);
    const forever = settings.history_days == null;
    const days = number("history_days", "Days to keep room history", null, {
      disabled: forever,
      placeholder: forever && "For ever",
    });
    const limit = checkbox("limited", "Delete old room history", !forever);
    limit.addEventListener("change", ({ target }) => (form.elements.history_days.disabled = !target.checked));
    days.append(limit);
    update(
      form,
      field("Name of the site", textInput("title", { value: site.title })),
      h(
        "div.pair",
        number("scan_days", "Days to keep scans", "The replay takes its positions from them."),
        days,
        number("away_seconds", "Seconds of silence until away", "Devices that scan rarely get longer.", {
          min: 1,
          max: 604_800,
        }),
        number("window_seconds", "Seconds between receiver scans", "Only for fixed receivers.", { max: 3600 }),
      ),
      h("div.actions", h("button.button.primary", "Save")),
    );
  });
  return form;
}

function remove(site) {
  return ask({
    title: `Remove ${site.title}?`,
    text: "Its survey, plan, history, devices and keys go for good.",
    fields: field("Type its name to confirm", textInput("name")),
    verb: "Remove the site",
    danger: true,
    async act({ name }) {
      if (plain(name) !== plain(site.title)) throw new Failure(`Type ${site.title} to remove it.`);
      await request("DELETE", `v1/sites/${site.name}`);
      restart(site);
    },
  });
}

function restart(site) {
  site.close();
  location.hash = "";
}
