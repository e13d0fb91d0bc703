// How well the site works, and what to do where it does not.

import { h, update } from "../core/dom.js";
import { keepLoaded } from "../core/loading.js";
import { Pager, callout, card, empty, heading, linkButton, meter, row } from "../core/widgets.js";
import { ago, bytes, count, metres, percent } from "../core/words.js";
import { labelOf } from "./emitters.js";
import { experienceCard } from "./experience.js";
import { SUGGESTIONS, findingItem, item } from "./findings.js";
import { modelNews } from "./model-news.js";

export function healthView(site, signal) {
  const element = h("div.page.stack", heading("Health"), h("p.loading", "Checking…"));
  const [roomPager, receiverPager] = [new Pager(8, draw), new Pager(8, draw)];
  let [health, experience, names] = [];
  const name = (id) => names.get(id) ?? id;

  function findingItems(suggestions) {
    const [findings, { learned }] = [health.check?.findings ?? [], experience];
    const heard = findings.filter(({ kind }) => kind === "new").flatMap(({ subjects }) => subjects);
    const unpaired = learned.new.filter((id) => !learned.replaced.flat().includes(id));
    const wanted = findings.filter(({ kind }) => SUGGESTIONS.includes(kind) === suggestions);
    return wanted.map((finding) => findingItem(site, finding, [...new Set([...heard, ...unpaired])], name));
  }

  function draw() {
    const { check, receivers } = health;
    const measured = check?.accuracy != null || check?.mean_error != null;
    const teach = site.may("learn") && linkButton("Teach a room", site.link("survey"), "primary");
    const receiver = ({ name: id, seen, silent }) =>
      row(
        id,
        name(id),
        seen ? `Heard from ${ago(site.now() - seen)}` : "Has heard nothing",
        h(silent ? "span.tag.warn" : "span.tag.good", silent ? "Silent" : "Working"),
      );
    const scores = roomScores(check?.confusion ?? []);
    const suggestions = findingItems(true);
    update(
      element,
      heading("Health", measured && "Accuracy is tested on taught scans that were set aside for it."),
      modelNews(site),
      h("div.figures", figures(site, health)),
      h(
        "div.columns",
        card(
          "Needs attention",
          attention(site, health, name, findingItems(false)) ??
            (check
              ? callout("good", "Nothing needs attention.")
              : empty("health", "Nothing to check yet", "Accuracy shows here once rooms are learned.", teach)),
        ),
        suggestions.length > 0 && card("Would help most", h("ul.rows", suggestions)),
        check && experienceCard(site, experience, name),
        scores.length > 1 && card("Right answers by room", roomPager.list(scores, scoreRow)),
        receivers.length > 0 && card("Fixed receivers", receiverPager.list(receivers, receiver)),
      ),
    );
  }

  async function load() {
    const loaded = await Promise.all(["health", "experience", "emitters"].map((path) => site.get(path)));
    [health, experience] = loaded;
    names = new Map(loaded[2].map((emitter) => [emitter.id, labelOf(emitter)]));
    draw();
  }

  site.on("changed", signal, keepLoaded(signal, load, 15_000));
  return element;
}

function figures(site, { check, model, disk }) {
  const figure = (name, value, detail) =>
    h("div.card.figure", { key: name }, h("h2", name), h("strong", value), h("p.muted", detail));
  const measured = check?.accuracy != null;
  const unmeasured = model.rooms.length === 1 ? "needs a second room" : "not measured yet";
  const devices = [...site.devices.values()];
  const present = devices.filter(({ status }) => status !== "away" && status !== "waiting");
  return [
    figure(
      "Right room",
      measured ? percent(check.accuracy) : "–",
      measured ? (check.optimistic ? "at best" : "of single scans") : unmeasured,
    ),
    check?.mean_error != null && figure("Position", metres(check.mean_error), "off, on average"),
    figure("Learned", count(model.rooms.length, "room"), `from ${count(model.emitters, "signal source")}`),
    check?.mean_error == null && figure("Devices", `${present.length} of ${devices.length}`, "are sending scans"),
    disk && figure("Disk space", bytes(disk.free), `free, of ${bytes(disk.total)}`),
  ];
}

/** The list of what is wrong, or null. */
function attention(site, { check, receivers, unreadable, webhooks, disk }, name, findings) {
  const go = (label, ...to) => site.may("admin") && linkButton(label, site.link(...to), "small");
  const items = [
    disk?.low &&
      item(
        "Little disk space",
        `Only ${bytes(disk.free)} is left.`,
        "Free some, or keep scans for less long.",
        go("Settings", "settings", "site"),
      ),
    ...receivers
      .filter(({ silent }) => silent)
      .map(({ name: id, advice }) => item("Silent receiver", `${name(id)} is silent.`, advice)),
    ...unreadable.map(({ source, messages, problem }) =>
      item("Unreadable messages", `${count(messages, "message")} from ${source} since the server started.`, problem),
    ),
    ...webhooks.map(({ host, failure, since }) =>
      item(
        "A webhook is failing",
        `Some events for ${host} began to wait ${ago(site.now() - since)}. ${failure}`,
        "They go out once the receiver takes them. It must answer 2xx, also to an event that it has no use for.",
        go("Events", "settings", "events"),
      ),
    ),
    ...findings,
    check?.optimistic &&
      (check.accuracy ?? check.mean_error) != null &&
      item(
        "The accuracy is optimistic",
        "It was measured on scans from the same visits as the learning.",
        "Teach each room again on another day, for an honest figure and a better model.",
        go("Survey", "survey"),
      ),
  ].filter(Boolean);
  return items.length ? h("ul.rows", items) : null;
}

/** Worst first. */
function roomScores(confusion) {
  const score = ([room, cells]) => {
    const total = cells.reduce((sum, [, , scans]) => sum + scans, 0);
    const wrong = cells.filter(([, guess]) => guess !== room).sort((a, b) => b[2] - a[2]);
    const right = 1 - wrong.reduce((sum, [, , scans]) => sum + scans, 0) / total;
    return { room, right, rival: wrong[0]?.[1], lost: wrong[0]?.[2] / total };
  };
  return [...Map.groupBy(confusion, ([room]) => room)].map(score).sort((a, b) => a.right - b.right);
}

function scoreRow({ room, right, rival, lost }) {
  const mistakes = rival ? `${percent(Math.max(lost, 0.01))} taken for ${rival}` : null;
  return row(room, room, mistakes, h("div.score", meter(right, room), `${percent(right)} right`));
}
