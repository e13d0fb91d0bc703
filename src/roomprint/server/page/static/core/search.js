// Finding things by what people type: words in any order, numbers whole, and addresses with or without colons.

import { plain } from "./words.js";

const SHORTEST_ID = 4; // characters, from which a part of an address or a serial number is enough
const isNumber = (word) => /^\d+$/.test(word) && word.length < SHORTEST_ID;
const unpunctuated = (text) => text.replace(/[\s:.-]/g, "");

/** A function that says whether a thing with these texts, such as its name and its room, is what is searched for. */
export function searchFor(search) {
  const wanted = plain(search.trim());
  if (!wanted) return () => true;
  const phrases = phrasesOf(wanted);
  const id = unpunctuated(wanted);
  return (...given) => {
    const texts = given.filter(Boolean).map(plain);
    if (id.length >= SHORTEST_ID && !/\s/.test(wanted) && texts.some((text) => unpunctuated(text).includes(id))) {
      return true;
    }
    return phrases.every((phrase) => texts.some((text) => phrase.every((word) => holds(text, word))));
  };
}

/** A number belongs to the word before it, so that "pump 7" does not find every pump in bay 7. */
function phrasesOf(search) {
  const phrases = [];
  for (const word of search.split(/\s+/)) {
    if (isNumber(word) && phrases.length) phrases.at(-1).push(word);
    else phrases.push([word]);
  }
  return phrases;
}

function holds(text, word) {
  if (!isNumber(word)) return text.includes(word);
  const numbers = text.match(/\d+/g) ?? [];
  return numbers.some((number) => Number(number) === Number(word));
}
