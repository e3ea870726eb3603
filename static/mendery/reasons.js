// Helps with the reason that every change needs. A button that was pressed without one waits for
// it, so that Enter then does what the person had chosen, and not the form's main thing.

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

document.addEventListener("click", ({ target }) => {
  pressed = target.closest("button");
  setTimeout(() => { pressed = undefined; });
}, true);

document.addEventListener("invalid", ({ target }) => {
  if (target.name === "reason" && pressed?.form === target.form) waitFor(target, pressed);
}, true);

document.addEventListener("input", ({ target }) => target.form === waiting?.form && target.name !== "reason" && stopWaiting());
document.addEventListener("submit", stopWaiting);
