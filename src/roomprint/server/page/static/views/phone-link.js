// Signs the owner in on another device, by a code for its camera.

import { addresses, request } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { copyable } from "../core/widgets.js";
import { loopbackWarning } from "./connect.js";

const BORDER = 4;

export async function showPhoneLink(me) {
  const [url] = addresses(me);
  const title = "Open on your phone";
  if (!url) return ask({ title, fields: loopbackWarning() });
  const { link, qr } = await request("POST", "v1/sign-in-links", { body: { url } });
  const squares = qr.flatMap((line, y) => [...line].map((dark, x) => (dark === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  const effect = me.name ? "Then sign in there as yourself." : "It signs in as the owner, once and within the hour.";
  const size = qr.length + 2 * BORDER;
  const facts = { viewBox: `${-BORDER} ${-BORDER} ${size} ${size}`, role: "img", "aria-label": "QR code of the link" };
  return ask({
    title,
    text: `Point the phone's camera at this. ${effect}`,
    fields: [h("svg.qr", facts, h("path", { d: squares.join("") })), copyable("Link", link)],
  });
}
