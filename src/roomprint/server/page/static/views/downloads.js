// Tables for spreadsheets, the layout, and the whole site.

import { h } from "../core/dom.js";
import { button, card, row } from "../core/widgets.js";
import { TIMEZONE } from "../core/words.js";

export const READABLE = { readable: true, timezone: TIMEZONE };

/** The buttons that download a table as CSV and as Excel. */
export function tableButtons(site, title, name, query) {
  return [
    downloadButton(site, title, "CSV", `tables/${name}`, query),
    downloadButton(site, title, "Excel", `tables/${name}`, { ...query, format: "xlsx" }),
  ];
}

function downloadButton(site, title, kind, path, query) {
  return button(kind, () => site.download(path, query), "small", { "aria-label": `${title} as ${kind}` });
}

export function downloadsPanel(site) {
  const table = (title, detail, name, query) => row(name, title, detail, tableButtons(site, title, name, query));
  const file = (title, detail, kind, path) => row(path, title, detail, downloadButton(site, title, kind, path));
  return card(
    "Downloads",
    h(
      "ul.rows",
      table("History", "Every stay in a room. For a period or one device, use History.", "history", {
        start: 0,
        ...READABLE,
      }),
      table("Fixes", "The room and position for each scan of the last 24 hours.", "fixes", READABLE),
      site.may("admin") &&
        table("Survey", "All the scans that were taught, with their rooms.", "survey", { readable: true }),
      file("Layout", "Doors, outlines and scale, for roomprint fit --layout.", "TOML", "layout.toml"),
      site.may("admin") && file("Backup", "The whole site, except its keys and other secrets.", "Archive", "export"),
    ),
  );
}
