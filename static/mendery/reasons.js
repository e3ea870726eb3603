// Helps with the reason that every change needs. A button that was pressed without one waits for
// it, so that Enter then does what the person had chosen, and not the form's main thing.
import { unsavedIn } from "./drafts.js";

let pressed;
let waiting;

const twinOf = (form, button) => [...form.elements].find((each) => each.type === "submit" && each.name === button.name && each.value === button.value && !each.hidden);

// The button may have been replaced since, as the plan follows the typing.
export const waitingButton = (form) => waiting?.form === form && (waiting.button.isConnected ? waiting.button : twinOf(form, waiting.button));

function stopWaiting() {
  waiting?.note.remove();
  waiting = undefined;
}

function waitFor(reason, button) {
  stopWaiting();
  if (button.matches(".unseen, .primary")) return;
  const note = Object.assign(document.createElement("p"), { className: "help", role: "status" });
  note.textContent = `Enter now presses “${button.firstChild.textContent.trim()}”.`;
  reason.after(note);
  waiting = { form: reason.form, button, note };
}

function verbFor({ value, defaultValue = "?" }) {
  if (!value.trim()) return "Cleared";
  if (!defaultValue.trim()) return "Filled in";
  return defaultValue.startsWith(value.trim()) ? "Shortened" : "Changed";
}

// Returns a reason that says what was changed, such as "Filled in Region."
function workedOut(reason) {
  const edited = reason.form.id === "repair" ? unsavedIn(reason.form) : [];
  const sentences = Object.entries(Object.groupBy(edited, verbFor)).map(([verb, inputs]) => `${verb} ${new Intl.ListFormat("en").format(inputs.map((each) => each.labels[0].textContent))}.`);
  return reason.dataset.workedOut ?? sentences.join(" ");
}

document.addEventListener("focusin", ({ target }) => {
  if (target.name !== "reason" || !target.list) return;
  target.list.querySelector("[data-worked-out]")?.remove();
  const option = Object.assign(document.createElement("option"), { value: workedOut(target) });
  option.dataset.workedOut = "";
  if (option.value) target.list.prepend(option);
});

document.addEventListener("click", ({ target }) => {
  pressed = target.closest("button");
  setTimeout(() => { pressed = undefined; });
}, true);

document.addEventListener("invalid", ({ target }) => {
  if (target.name !== "reason" || pressed?.form !== target.form) return;
  waitFor(target, pressed);
  const saves = pressed.matches(".unseen, .primary, #and-next, [value=save], [value=step], [value=job]");
  if (!saves || !workedOut(target)) return;
  // Offered, and selected, so that typing replaces it and Enter takes it.
  setTimeout(() => {
    target.value ||= workedOut(target);
    target.select();
    target.dispatchEvent(new Event("input", { bubbles: true }));
  });
}, true);

document.addEventListener("input", ({ target }) => target.form === waiting?.form && target.name !== "reason" && stopWaiting());
document.addEventListener("submit", stopWaiting);
