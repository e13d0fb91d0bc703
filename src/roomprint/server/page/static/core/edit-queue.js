// This tab's edits of the plan and the survey. They go out one after another, each for the site as it is by then.

import { Failure } from "./api.js";
import { pause, retrying } from "./loading.js";
import { trouble } from "./notices.js";

export const OUTDATED = 412;
const UNANSWERED = [0, 502, 504]; // after which nobody knows whether the edit was made
const RETRY_MS = 1000;
const MOST_OVERTAKEN = 5;

export class EditQueue {
  #last = Promise.resolve();
  #site;
  #signal;

  constructor(site, signal) {
    this.#site = site;
    this.#signal = signal;
  }

  /** Do `work` after this tab's earlier edits. Resolves once the site shows its result. */
  inTurn(work) {
    const site = this.#site;
    const done = this.#last.then(work).finally(() => site.load().catch(site.reload));
    this.#last = done.catch(() => {});
    return done;
  }

  /** `edit` is what `POST edits` takes, or a function that gives it when its turn has come. */
  make(edit) {
    return this.inTurn(async () => {
      for (let overtaken = 0; ; overtaken++) {
        const body = { version: this.#site.version, edit: edit instanceof Function ? edit() : edit };
        try {
          return await this.#post("edits", body);
        } catch (error) {
          if (error.status !== OUTDATED || overtaken === MOST_OVERTAKEN) throw error;
          await this.#site.load();
        }
      }
    });
  }

  /**
   * As `make`, for edits that hold a position or a floor's number. Call it before the user chooses those: the function
   * that it returns refuses an edit if they have come to mean something else, as after a new scale.
   */
  onPlanAsItIs() {
    const site = this.#site;
    const { moved } = site;
    return (edit) =>
      this.make(() => {
        if (site.moved !== moved) throw new Failure(`${this.whatMoved()}, so this was not saved.`, OUTDATED);
        return edit instanceof Function ? edit() : edit;
      });
  }

  /** The start of a sentence about the latest edit that moved the plan. */
  whatMoved() {
    const entry = this.#site.undoable.find(({ version }) => version === this.#site.moved);
    return `The plan was changed meanwhile${entry ? ` (${entry.summary})` : ""}`;
  }

  /** Take back the newest edit; given a version, only if the site is still at it. */
  undo(version) {
    return this.inTurn(() => this.#post("edits/undo", { version: version ?? this.#site.version }));
  }

  /** Asks until there is an answer. By the id, the server makes the edit only once. */
  async #post(path, body) {
    const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    try {
      for (;;) {
        try {
          return await this.#site.post(path, { id, ...body });
        } catch (error) {
          if (!UNANSWERED.includes(error.status) || this.#signal.aborted) throw error;
          trouble(this, retrying(error));
          await pause(RETRY_MS);
        }
      }
    } finally {
      trouble(this);
    }
  }
}
