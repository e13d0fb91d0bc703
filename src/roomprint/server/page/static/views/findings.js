// Health's findings in the owner's words, each with the button that deals with it.

import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { button, field, linkButton, row, select } from "../core/widgets.js";
import { nameButton, visitWords } from "./correction.js";
import { report } from "./edits.js";
import { listed } from "./experience.js";

export const SUGGESTIONS = ["receiver", "lesson"]; // the kinds that are no fault

/** An entry of Health's lists. `sign` is an icon's name. */
export function item({ title, message, advice, action, sign = "warning" }) {
  const words = h("div.grow", h("h3", title), h("p", message), h("p.muted", advice), h("div.actions", action));
  return h(sign === "warning" ? "li.row.finding" : "li.row.finding.calm", icon(sign), words);
}

/** `name(id)` is what to call an emitter, and `arrivals` are those that may have replaced another. */
export function findingItem(site, finding, { arrivals, name, reload }) {
  const {
    title,
    message,
    advice,
    action,
    sign,
    dismissal = "Dismiss",
  } = { ...finding, ...told(site, finding, { arrivals, name, reload }) };
  const mark = (method) => () => site.change(method, "dismissal", undefined, { id: finding.id }).then(reload);
  const markButton = (label, method) => site.may("learn") && button(label, mark(method), "small");
  if (finding.dismissed) return row(finding.id, title, message, markButton("Bring back", "DELETE"));
  return item({ title, message, advice, action: [action, markButton(dismissal, "PUT")], sign });
}

/** The title and the button, and whatever is said otherwise than the finding says it. */
function told(site, finding, { arrivals, name, reload }) {
  const { kind, subjects, message, visits } = finding;
  const [admin, teacher] = [site.may("admin"), site.may("learn")];
  const go = (allowed, label, ...to) => allowed && linkButton(label, site.link(...to), "small");
  const survey = go(teacher, "Survey", "survey");
  const sources = listed(described(finding, name));
  switch (kind) {
    case "confused":
      return { title: "Rooms that look alike", action: survey };
    case "thin":
      return { title: "Too few scans", action: survey };
    case "mislabelled":
      return {
        title: "Perhaps the wrong room",
        message: `A lesson for ${subjects[1]} looks like ${subjects[2]}.`,
        action: go(admin, "Review", "survey", subjects[0]),
      };
    case "wandered":
      return {
        title: "A lesson left its room",
        message: message.replace(/^Session \S+ is labelled/, "A lesson was for"),
        action: admin && button("Trim", () => trim(site, finding), "small"),
      };
    case "contradicted":
      return { title: "A lesson and the receivers disagree", action: survey };
    case "unanswered":
      return { title: `${subjects[0]} is no longer found`, action: survey };
    case "unnamed":
      return {
        title: "What is this place called?",
        advice: `For example: ${visitWords(site, visits[0])}.`,
        action: teacher && nameButton(site, visits),
      };
    case "vanished": {
      const replaced = button("It was replaced", () => replace(site, arrivals, finding, name), "small");
      return {
        title: "A signal has gone",
        message: `No longer heard: ${sources}.`,
        action: admin && arrivals.length > 0 && replaced,
      };
    }
    case "changed": {
      const moves = () => subjects.map((id) => ({ id, moved: site.now() }));
      const confirm = () => site.change("PATCH", "emitters", moves()).then(reload);
      return {
        title: "Perhaps moved",
        message: `Louder or fainter than it was: ${sources}.`,
        action: admin && button("It was moved", confirm, "small"),
      };
    }
    case "new":
      return { title: "A new signal", message: `Often heard now: ${sources}.` };
    case "twin": {
      const [placed, taught] = subjects;
      const merge = { do: "rename", old: placed, new: taught, merge: true };
      const join = async () => report(site, await site.edits.make(merge));
      return {
        title: `Is ${placed} the same as ${taught}?`,
        message: `What is placed in ${placed} is heard in ${taught} as if it were there.`,
        action: admin && button("Yes, join them", join, "small"),
        dismissal: "No",
      };
    }
    case "receiver":
      return { title: "One more receiver", sign: "plus" };
    case "lesson":
      return { title: "One lesson", action: survey, sign: "survey" };
    default:
      return { title: "Worth a look" };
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
