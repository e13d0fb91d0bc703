// Before there is a site to show: signing in, and making one.

import { Failure, key, ownAddress, request, signIn, signOut } from "../core/api.js";
import { formValues, h } from "../core/dom.js";
import { rememberKey } from "../core/made-keys.js";
import { button, callout, copyable, field, linkButton, textInput } from "../core/widgets.js";

const FAILURES = new Map([
  ["no-rights", "You signed in, but none of your groups has rights here. Ask whoever runs this server."],
  ["refused", "Your organisation did not let you sign in here."],
  ["stale", "That sign-in took too long, or began in another browser. Try again."],
  ["provider", "Your organisation's sign-in service failed or cannot be reached. The server's log says why."],
]);

export const whySignInFailed = (code) => FAILURES.get(code) ?? "Signing in failed. Try again.";

export function signInView({ options, provider }, proceed, reason) {
  async function onsubmit({ currentTarget }) {
    const { secret } = formValues(currentTarget);
    const token = secret.match(/#sign-in=(\w+)/)?.[1];
    try {
      if (token) await signIn(token);
      else await useKey(secret);
    } catch (error) {
      throw error.status === 401 ? new Failure("That link or key is not valid, or no longer.", 401) : error;
    }
    proceed();
  }

  const input = textInput("secret", { type: "password", autofocus: !provider, maxlength: 2000 });
  const byLinkOrKey = [
    h("p.muted", "Open the link that the server printed when it started. For a new one, run this on the server:"),
    copyable("Command", `roomprint site link --url ${ownAddress()} ${options}`),
    options.endsWith("URL") && h("small.muted", "Fill in what the server was started with."),
    field("Or paste a link or a key", input),
    h("button.button.primary", "Sign in"),
  ];
  const byProvider = provider && [
    linkButton(`Sign in with ${provider.title}`, provider.url, "primary.wrapping"),
    h("details", h("summary.muted", "Use a link or a key"), h("div.stack", byLinkOrKey)),
  ];
  const title = [h("h1", "Sign in"), reason && callout("warn", reason)];
  return h("form.card.stack.alone", { onsubmit }, title, byProvider ?? byLinkOrKey);
}

export function noSiteView(me, proceed) {
  return h(
    "div.card.stack.alone",
    h("h1", "No site"),
    h("p.muted", "You have rights on no site of this server. Ask whoever runs it."),
    button("Sign out", () => signOut(me).then(proceed)),
  );
}

async function useKey(secret) {
  if (!/^[ -~]+$/.test(secret)) throw new Failure("Not a key.", 401);
  const me = await request("GET", "v1/me", { secret });
  if (!me.rights.includes("read")) throw new Failure("That key only sends scans. Use one that may read.", 403);
  key.set(secret);
}

export function newSiteView(me) {
  async function onsubmit({ currentTarget }) {
    const made = await request("POST", "v1/sites", { body: { title: formValues(currentTarget).name } });
    const keys = await request("GET", `v1/sites/${made.name}/keys`);
    rememberKey(made.name, { ...keys.find(({ rights }) => rights.includes("scan")), secret: made.scan_key });
    location.hash = `#/${made.name}/setup`;
  }

  const first = !me.sites.length;
  return h(
    "form.card.stack.alone",
    { onsubmit },
    h("h1", first ? "Welcome to roomprint" : "Add a site"),
    h("p.muted", "A site is one home, ward or warehouse. Name it, connect a phone, and teach it rooms by walking."),
    field("Name of the site", textInput("name", { value: first ? "Home" : "", autofocus: true })),
    h("button.button.primary", "Make the site"),
    !first && linkButton("Cancel", "#", "quiet"),
  );
}
