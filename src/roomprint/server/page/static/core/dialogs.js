// Questions that need an answer before anything goes on.

import { formValues, h } from "./dom.js";
import { OUTDATED } from "./edit-queue.js";
import { button } from "./widgets.js";

/**
 * Show a form, and call `act(values)` when it is sent. If that fails, the form stays and says why.
 * Resolves, once the dialog has closed, to whether `act` succeeded. Without `act` it only tells something.
 * With `anyway`, a name that is in use gets a further button of that label, which calls `act(values, true)`.
 */
export function ask({ title, text, fields, verb = "Save", danger = false, anyway, act }) {
  const problem = h("p.problem", { role: "alert" });

  async function onsubmit({ currentTarget, submitter }) {
    try {
      await act?.(formValues(currentTarget), submitter === insist);
      dialog.close("done");
    } catch (error) {
      if (error.status === OUTDATED) {
        dialog.close(); // what it asked about is no more, so it could never be sent
        throw error;
      }
      problem.textContent = error.message;
      insist.hidden = !(anyway && error.status === 409);
    }
  }

  const cancel = act && button("Cancel", () => dialog.close());
  const confirm = h(danger ? "button.button.primary.danger" : "button.button.primary", act ? verb : "Done");
  const insist = h("button.button.danger", { hidden: true }, anyway);
  const oninput = () => void ((insist.hidden = true), (problem.textContent = ""));
  const content = [
    h("h2", title),
    text && h("p.muted", text),
    fields,
    problem,
    h("div.actions", cancel, confirm, insist),
  ];
  const dialog = h("dialog", { "aria-label": title }, h("form.stack", { onsubmit, oninput }, content));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}
