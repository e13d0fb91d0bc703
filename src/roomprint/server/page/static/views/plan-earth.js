// The plan on the earth: anchoring it by two known points, and GeoJSON in and out.

import { parseDegrees } from "../core/degrees.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { button, field, fileButton, textInput } from "../core/widgets.js";
import { report } from "./edits.js";

const FILES = ".geojson,.json,.zip";

/** Ask where two points of the plan lie. Resolves to whether the plan was anchored. */
export function askForDegrees(site, edit, points) {
  const input = (name) => textInput(name, { placeholder: "48.85826, 2.29450" });
  const fields = [field("First point", input(0)), field("Second point", input(1))];
  const act = async (form) => {
    const anchor = points.map(([x, y], i) => ({ x, y, ...parseDegrees(form[i]) }));
    report(site, await edit({ do: "layout", anchor }));
  };
  const text = "Give each one's latitude and longitude, as a map on the web shows them.";
  return ask({ title: "Where on the earth are they?", text, fields, verb: "Anchor the plan", act });
}

/** `anchoring` starts the tool that takes two taps. `imported` is called once an uploaded plan is shown. */
export function earthControls(site, anchoring, imported) {
  const { anchor, outlines } = site.layout;
  const remove = async () => report(site, await site.edits.make({ do: "layout", anchor: null }));
  const at = anchor && `${anchor.latitude.toFixed(5)}, ${anchor.longitude.toFixed(5)}`;
  return [
    h("p.muted", anchor ? `Anchored at ${at}.` : "Anchor the plan, and positions get a latitude and a longitude."),
    h(
      "div.actions",
      button(anchor ? "Anchor again" : "Anchor", anchoring, "small"),
      anchor && button("Remove the anchor", remove, "small.quiet"),
    ),
    h(
      "div.actions",
      fileButton("Upload GeoJSON or IMDF", FILES, (file) => upload(site, file, imported), "small"),
      anchor && outlines.length > 0 && button("Download GeoJSON", () => site.download("layout.geojson"), "small"),
    ),
  ];
}

async function upload(site, file, imported) {
  const act = async () => report(site, await site.edits.inTurn(() => site.change("PUT", "layout.geojson", file)));
  if (!site.layout.outlines.length) return act().then(imported);
  const text = "Its rooms and doors take the place of those that are drawn. Pictures and scans stay.";
  if (await ask({ title: `Use ${file.name}?`, text, verb: "Replace the rooms", act })) imported();
}
