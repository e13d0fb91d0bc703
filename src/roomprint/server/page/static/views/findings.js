// Health's findings in the owner's words, each with the button that deals with it.

import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { button, field, linkButton, select } from "../core/widgets.js";
import { nameButton, visitWords } from "./correction.js";
import { report } from "./edits.js";
import { listed } from "./experience.js";

export const SUGGESTIONS = ["receiver", "lesson"]; // the kinds that are no fault

export function item(title, message, advice, action, sign = "warning") {
  const words = h("div.grow", h("h3", title), h("p", message), h("p.muted", advice));
  return h(sign === "warning" ? "li.row.finding" : "li.row.finding.calm", icon(sign), words, action);
}

/** `name(id)` is what to call an emitter, and `arrivals` are those that may have replaced another. */
export function findingItem(site, finding, arrivals, name) {
  const { kind, subjects, message, advice, rooms, visits } = finding;
  const [admin, teacher] = [site.may("admin"), site.may("learn")];
  const go = (allowed, label, ...to) => allowed && linkButton(label, site.link(...to), "small");
  const survey = go(teacher, "Survey", "survey");
  const sources = listed(described(finding, name));
  switch (kind) {
    case "confused":
      return item("Rooms that look alike", message, advice, survey);
    case "thin":
      return item("Too few scans", message, advice, survey);
    case "mislabelled": {
      const words = `A lesson for ${subjects[1]} looks like ${subjects[2]}.`;
      return item("Perhaps the wrong room", words, advice, go(admin, "Review", "survey", subjects[0]));
    }
    case "wandered": {
      const words = message.replace(/^Session \S+ is labelled/, "A lesson was for");
      return item("A lesson left its room", words, advice, admin && button("Trim", () => trim(site, finding), "small"));
    }
    case "unnamed": {
      const example = `For example: ${visitWords(site, visits[0])}.`;
      return item("What is this place called?", message, example, teacher && nameButton(site, visits));
    }
    case "vanished": {
      const replaced = button("It was replaced", () => replace(site, arrivals, finding, name), "small");
      const words = `No longer heard: ${sources}.`;
      return item("A signal has gone", words, advice, admin && arrivals.length > 0 && replaced);
    }
    case "changed": {
      const where = [...new Set(rooms.filter(Boolean))];
      const again = where.length ? `If it was moved, teach ${listed(where)} again, and the room it is in now.` : advice;
      return item("A signal has changed", `Louder or fainter than it was: ${sources}.`, again, survey);
    }
    case "new":
      return item("A new signal", `Often heard now: ${sources}.`, advice);
    case "twin": {
      const [placed, taught] = subjects;
      const join = async () =>
        report(site, await site.edits.make({ do: "rename", old: placed, new: taught, merge: true }));
      const words = `What is placed in ${placed} is heard in ${taught} as if it were there.`;
      return item(`Is ${placed} the same as ${taught}?`, words, advice, admin && button("Join them", join, "small"));
    }
    case "receiver":
      return item("One more receiver", message, advice, null, "plus");
    case "lesson":
      return item("One lesson", message, advice, survey, "survey");
  }
}

function described({ subjects, rooms }, name) {
  return subjects.map((id, i) => name(id) + (rooms[i] ? ` (loudest in ${rooms[i]})` : ""));
}

async function trim(site, { subjects: [session], scans }) {
  const [first, last] = scans.map(Number).sort((a, b) => a - b);
  report(site, await site.edits.make({ do: "remove", session: Number(session), first, last }));
}

function replace(site, arrivals, gone, name) {
  const successors = arrivals.map((id) => [id, name(id)]);
  const predecessors = described(gone, name).map((words, i) => [gone.subjects[i], words]);
  return ask({
    title: "Which replaces which?",
    text: "If the new one is in the old one's spot, it takes over what was learned of it.",
    fields: [
      field("The old one", select(predecessors, null, { name: "replaces" })),
      field("The new one", select(successors, null, { name: "id" })),
    ],
    verb: "Replace",
    act: (pair) => site.change("PATCH", "emitters", [pair]),
  });
}
