// A latitude and a longitude, as maps, phones and encyclopaedias write them.

const NUMBER = String.raw`\d+(?:[.,]\d+)?`;
// A decimal comma could also part the two angles, so whole degrees need a ° or their side.
const DEGREES = String.raw`(?<degrees>\d+[.,]\d+|\d+(?=\s*[°NSEW]))\s*°?`;
const MINUTES = String.raw`(?:\s*(?<minutes>${NUMBER})\s*'(?!'))?`;
const SECONDS = String.raw`(?:\s*(?<seconds>${NUMBER})\s*(?:"|''))?`;
const SIZE = `(?<sign>[-+]?)${DEGREES}${MINUTES}${SECONDS}`;
const SIDE_FIRST = new RegExp(String.raw`(?<side>[NSEW])\s*${SIZE}`, "g");
const SIDE_LAST = new RegExp(String.raw`${SIZE}\s*(?<side>[NSEW])?`, "g");
const HELP = `Write the latitude and then the longitude, as in 48.85826, 2.29450 or 48°51'29.7"N 2°17'40.2"E.`;

export function parseDegrees(written) {
  const text = tidied(written);
  const pattern = /^[NSEW]/.test(text) ? SIDE_FIRST : SIDE_LAST;
  const angles = [...text.matchAll(pattern)].map(({ groups }) => groups);
  const rest = text.replace(pattern, "");
  if (angles.length !== 2 || /[^,;\s]/.test(rest)) throw new Error(HELP);
  const [north, east] = /[EW]/.test(angles[0].side ?? "") ? angles.toReversed() : angles;
  if (/[EW]/.test(north.side ?? "") || /[NS]/.test(east.side ?? "")) throw new Error(HELP);
  const [latitude, longitude] = [size(north), size(east)];
  if (Math.abs(latitude) > 90 || Math.abs(longitude) > 180) {
    throw new Error("A latitude is at most 90°, and a longitude at most 180°. Are they swapped?");
  }
  return { latitude, longitude };
}

/** Without brackets, and with one character for each of the signs that have several. */
function tidied(text) {
  return text
    .toUpperCase()
    .replace(/[()[\]]/g, "")
    .replace(/[−–]/g, "-")
    .replace(/[º˚]/g, "°")
    .replace(/[′’‘´]/g, "'")
    .replace(/[″”“]/g, '"')
    .trim();
}

function size({ sign, side, degrees, minutes = "0", seconds = "0" }) {
  const [d, m, s] = [degrees, minutes, seconds].map((number) => Number(number.replace(",", ".")));
  if (m >= 60 || s >= 60) throw new Error("Minutes and seconds are below 60.");
  const negative = sign === "-" || side === "S" || side === "W";
  return (d + m / 60 + s / 3600) * (negative ? -1 : 1);
}
