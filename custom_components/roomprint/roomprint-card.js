// A dashboard card: who is where. One tap says that somebody is in another room, and one more takes that back.

const TAG = "roomprint-card";
const SUGGESTED_ROOMS = 3;

const STYLE = `
  ul { list-style: none; margin: 0; padding: 0 16px 8px; }
  li { padding: 10px 0; }
  li + li { border-top: 1px solid var(--divider-color); }
  .line { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; overflow-wrap: anywhere; }
  .line + .line { margin-top: 8px; }
  .who { flex: 1; }
  .where { font-weight: 500; }
  .note { color: var(--secondary-text-color); }
  .failed { color: var(--error-color); }
  button, select {
    min-height: 36px; max-width: 100%; padding: 0 12px; border: 1px solid var(--divider-color); border-radius: 18px;
    background: var(--card-background-color); color: var(--primary-text-color); font: inherit; cursor: pointer;
  }
`;

/** Text goes in as text nodes, so no name can become markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function ownEntities(hass) {
  return Object.values(hass.entities).filter((entity) => entity.platform === "roomprint" && !entity.hidden);
}

/** Each person, and each device that is nobody's. */
function defaultSensors(hass) {
  const sensors = ownEntities(hass).filter((entity) => entity.translation_key === "room");
  return sensors.map((entity) => entity.entity_id).filter((id) => !hass.states[id]?.attributes.person);
}

/** roomprint's rooms, and the areas that could become one. A choice has a name to show and a value to send. */
function roomChoices(hass) {
  const choices = new Map(Object.values(hass.areas).map((area) => [area.name, area.area_id]));
  for (const entity of ownEntities(hass)) {
    const room = entity.entity_id.startsWith("binary_sensor.") && hass.states[entity.entity_id]?.attributes.room;
    if (room) choices.set(room, room);
  }
  return [...choices].map(([name, value]) => ({ name, value })).sort((a, b) => a.name.localeCompare(b.name));
}

function describe(hass, id) {
  const sensor = hass.states[id];
  const device = hass.devices[hass.entities[id]?.device_id];
  const { status, room, probabilities = {} } = sensor.attributes;
  return {
    id,
    name: device?.name_by_user ?? device?.name ?? sensor.attributes.friendly_name,
    where: room ?? (status === "away" ? "Away" : hass.formatEntityState(sensor)),
    correctable: ["located", "unknown", "unlearned"].includes(status),
    rivals: Object.keys(probabilities).filter((other) => other !== room),
  };
}

class RoomprintCard extends HTMLElement {
  #hass;
  #config = {};
  #notes = new Map(); // by sensor: what the last tap did
  #rows = new Map(); // by sensor: its element, and what that shows
  #card = element("ha-card", {});
  #list = element("ul", {});

  constructor() {
    super();
    this.#card.append(this.#list);
    this.attachShadow({ mode: "open" }).append(element("style", {}, STYLE), this.#card);
  }

  static getConfigForm() {
    const sensors = { entity: { multiple: true, filter: { integration: "roomprint", domain: "sensor" } } };
    return { schema: [{ name: "title", selector: { text: {} } }, { name: "entities", selector: sensors }] };
  }

  setConfig(config) {
    if (config.entities && !Array.isArray(config.entities)) throw new Error("entities must be a list of room sensors.");
    this.#config = config;
    this.#card.setAttribute("header", config.title ?? "Who is where");
    this.#render();
  }

  set hass(hass) {
    this.#hass = hass;
    this.#render();
  }

  getCardSize() {
    return 1 + 2 * this.#rows.size;
  }

  #render() {
    const hass = this.#hass;
    if (!hass) return;
    const ids = this.#config.entities?.length ? this.#config.entities : defaultSensors(hass);
    const subjects = ids.filter((id) => hass.states[id]).map((id) => describe(hass, id));
    if (!this.#config.entities?.length) subjects.sort((a, b) => a.name.localeCompare(b.name));
    const choices = roomChoices(hass);
    this.#rows = new Map(subjects.map((subject) => [subject.id, this.#currentRow(subject, choices)]));
    const items = [...this.#rows.values()].map((row) => row.item);
    if (!items.length) items.push(element("li", { className: "note" }, "Choose devices in roomprint's options."));
    if (items.length !== this.#list.children.length || items.some((item, at) => item !== this.#list.children[at])) {
      this.#list.replaceChildren(...items);
    }
  }

  /** A row is filled again only when it has changed, and not while its list of rooms is open. */
  #currentRow(subject, choices) {
    const row = this.#rows.get(subject.id) ?? { item: element("li", {}) };
    const note = this.#notes.get(subject.id);
    const shown = JSON.stringify([subject, choices, note]);
    if (shown !== row.shown && !row.item.querySelector("select:focus")) {
      row.shown = shown;
      row.item.replaceChildren(...this.#lines(subject, choices, note));
    }
    return row;
  }

  #lines(subject, choices, note) {
    const who = element("span", { className: "who" }, subject.name);
    const where = element("span", { className: "where" }, subject.where);
    const lines = [[who, where]];
    if (subject.correctable) lines.push(this.#corrections(subject, choices));
    if (note) lines.push(this.#note(subject, note));
    return lines.map((children) => element("div", { className: "line" }, ...children));
  }

  #corrections(subject, choices) {
    const others = choices.filter((choice) => choice.name !== subject.where);
    const rank = (choice) => (subject.rivals.includes(choice.name) ? subject.rivals.indexOf(choice.name) : others.length);
    const suggested = others.toSorted((a, b) => rank(a) - rank(b)).slice(0, SUGGESTED_ROOMS);
    const rest = others.filter((choice) => !suggested.includes(choice));
    const buttons = suggested.map((choice) => {
      const ariaLabel = `${subject.name} is in ${choice.name}`;
      return element("button", { ariaLabel, onclick: () => this.#correct(subject, choice) }, choice.name);
    });
    const options = ["Elsewhere…", ...rest.map((choice) => choice.name)].map((name) => element("option", {}, name));
    const list = element("select", { ariaLabel: `${subject.name} is elsewhere` }, ...options);
    list.onblur = () => setTimeout(() => this.#render());
    list.onchange = () => {
      list.blur();
      this.#correct(subject, rest[list.selectedIndex - 1]);
    };
    return [element("span", { className: "note" }, "Really in"), ...buttons, rest.length > 0 && list];
  }

  #note(subject, note) {
    const text = element("span", { className: note.failed ? "who failed" : "who note", role: "status" }, note.text);
    const undo = () => this.#act(subject, "undo_correction", {}, { text: "Undone." });
    return [text, note.undoable && element("button", { onclick: undo }, "Undo")];
  }

  #correct(subject, choice) {
    const done = { text: `Learning this spot as ${choice.name}.`, undoable: true };
    return this.#act(subject, "correct", { room: choice.value }, done);
  }

  async #act(subject, action, data, done) {
    try {
      await this.#hass.callService("roomprint", action, data, { entity_id: subject.id }, false);
      this.#notes.set(subject.id, done);
    } catch (error) {
      this.#notes.set(subject.id, { text: error.message ?? "Home Assistant did not answer.", failed: true });
    }
    this.#render();
  }
}

// The front end replaces the registry of custom elements as it starts, and would miss a card that is defined sooner.
await customElements.whenDefined("home-assistant");
customElements.define(TAG, RoomprintCard);
window.customCards ??= [];
window.customCards.push({ type: TAG, name: "roomprint", description: "Who is where, and one tap to correct it" });
