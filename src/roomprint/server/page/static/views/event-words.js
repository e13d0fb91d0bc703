// Events and alerts as sentences.

import { duration, volts } from "../core/words.js";

export const EVENT_TYPES = {
  enter: "Entered",
  leave: "Left",
  stayed: "Stayed too long",
  silent: "Went silent",
  too_few: "Too few",
  too_many: "Too many",
  count_ok: "Count right again",
  battery_low: "Low battery",
  receiver_silent: "Receiver silent",
  receiver_back: "Receiver back",
};

const subjectOf = ({ title, device, receiver }) => title ?? device ?? receiver;
const placeOf = ({ room, zone }) => room ?? zone;
const counted = (event) => `${event.group ?? "devices"} in ${placeOf(event) ?? "all"}: ${event.count}`;

export function eventInWords(event) {
  const [subject, place] = [subjectOf(event), placeOf(event)];
  switch (event.type) {
    case "enter":
      return `${subject} entered ${place}`;
    case "leave":
      return `${subject} left ${place} after ${duration(event.seconds)}`;
    case "stayed":
      return `${subject} has been in ${place} for ${duration(event.seconds)}`;
    case "silent":
      return place ? `${subject} went silent in ${place}` : `${subject} went silent`;
    case "too_few":
      return `Too few ${counted(event)}`;
    case "too_many":
      return `Too many ${counted(event)}`;
    case "count_ok":
      return `The right number of ${counted(event)}`;
    case "battery_low":
      return `${subject} has a low battery, ${volts(event.volts)}`;
    case "receiver_silent":
      return `The receiver ${subject} went silent`;
    case "receiver_back":
      return `The receiver ${subject} is back after ${duration(event.seconds)}`;
  }
}

export function alertInWords(alert) {
  if (alert.type === "stayed") return `${subjectOf(alert)} has been too long in ${placeOf(alert)}`;
  if (alert.type === "receiver_silent") return `The receiver ${subjectOf(alert)} is silent`;
  return eventInWords(alert);
}
