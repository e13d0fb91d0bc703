// Where events are posted, and how each receiver fares.

import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { button, card, checkbox, copyable, field, iconButton, row, rows, textInput } from "../core/widgets.js";
import { ago, count } from "../core/words.js";
import { EVENT_TYPES } from "./event-words.js";
import { scopeInWords, scopeOf, whereField, whoField } from "./scope.js";

/** `change` makes a request, and then shows the webhooks anew. */
export function webhooksCard(site, webhooks, zones, change) {
  const address = (value) => field("Address", textInput("url", { type: "url", maxlength: 2000, value }));

  /** Show the secret, if the request made one. */
  async function save(question, request) {
    let secret;
    await ask({ ...question, act: async (form) => ({ secret } = await request(form)) });
    const text = "The receiver checks each message with it. Copy it now. It is not shown again.";
    if (secret) await ask({ title: "Signing secret", text, fields: copyable("Secret", secret) });
  }

  function add() {
    const boxes = Object.entries(EVENT_TYPES).map(([type, label]) => checkbox(type, label, true));
    const types = h("fieldset.choices", h("legend", "Events"), boxes);
    const fields = [address(), whereField(site, zones, "", "Anywhere"), whoField(site, ""), types];
    return save({ title: "New webhook", fields }, (form) => {
      const types = Object.keys(EVENT_TYPES).filter((type) => type in form);
      if (!types.length) throw new Error("Choose at least one kind of event.");
      return change("POST", "webhooks", { url: form.url, types, ...scopeOf(form) });
    });
  }

  function edit({ id, url, paused }) {
    const fields = [address(url), checkbox("paused", "Paused", paused), checkbox("renew", "Make a new secret")];
    return save({ title: "Edit the webhook", fields }, (form) =>
      change("PATCH", `webhooks/${id}`, { url: form.url, paused: "paused" in form, new_secret: "renew" in form }),
    );
  }

  function remove({ id, waiting }) {
    const text = waiting > 0 && `It has yet to get ${count(waiting, "event")}.`;
    const act = () => change("DELETE", `webhooks/${id}`);
    return ask({ title: "Remove the webhook?", text, verb: "Remove", danger: true, act });
  }

  function line(hook) {
    const { host } = new URL(hook.url);
    const { types } = hook.selection;
    const kinds =
      types.length % Object.keys(EVENT_TYPES).length ? types.map((type) => EVENT_TYPES[type]).join(", ") : "All events";
    const progress = [
      hook.delivered ? `Last delivered ${ago(site.now() - hook.delivered)}` : "Nothing delivered yet",
      hook.waiting > 0 && `${count(hook.waiting, "event")} waiting`,
    ];
    return row(
      hook.id,
      [h("span", host), hook.paused && h("span.tag.warn", "Paused")],
      [
        h("p", `${kinds} · ${scopeInWords(site, hook.selection, "anywhere")}`),
        h("p", progress.filter(Boolean).join(" · ")),
        hook.failure && h("p.problem", hook.paused ? hook.failure : `${hook.failure} Still trying.`),
      ],
      iconButton("edit", `Edit the webhook to ${host}`, () => edit(hook)),
      iconButton("remove", `Remove the webhook to ${host}`, () => remove(hook)),
    );
  }

  const about = h("p.muted", "A webhook posts each event to another program, and tries again until it arrives.");
  return card(["Webhooks", button("New webhook", add, "small")], about, rows(webhooks, line));
}
