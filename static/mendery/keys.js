// Keyboard shortcuts. Those of one key can be turned off, for people who dictate.
import { waitingButton } from "./reasons.js";

const off = document.getElementById("shortcuts-off");

function move(by) {
  const links = [...document.querySelectorAll(".row-link")];
  const next = links.indexOf(document.activeElement.closest("li")?.querySelector(".row-link")) + by;
  links[Math.max(0, Math.min(next, links.length - 1))]?.focus();
}

const ONE_KEY = {
  j: () => move(1),
  k: () => move(-1),
  x: () => document.activeElement.closest(".row")?.querySelector("[type=checkbox]")?.click(),
  c: () => document.querySelector('[data-key="c"]')?.click(),
  n: () => document.querySelector('[data-key="n"]')?.click(),
  s: () => document.querySelector('[data-key="s"]')?.click(),
  "/": () => (document.getElementById("search") ?? document.getElementById("find")).select(),
  "?": () => document.getElementById("shortcuts").showModal(),
};

// Presses the button that Enter would in one of the form's inputs. Where Enter does nothing, as in
// a review, it only moves to the main button.
function doTheMainThing(focused) {
  const { form } = focused;
  if (waitingButton(form)) return waitingButton(form).click();
  const buttons = [...form.elements].filter((each) => each.type === "submit");
  const hasInputs = [...form.elements].some((each) => each.matches("input:not([type=hidden]), textarea, select"));
  if (!hasInputs) focused.click();
  else if (buttons[0]?.matches("[data-idle]")) (buttons.find((each) => each.matches(".primary")) ?? buttons[1])?.focus();
  else buttons[0]?.click();
}

document.addEventListener("click", (event) => event.target.matches("[data-idle]") && event.preventDefault());

document.addEventListener("keydown", (event) => {
  const { target, key, repeat, isComposing } = event;
  if (key === "Escape" && target.form?.id === "repair") target.blur();
  if (key !== "Enter" || isComposing || !target.form) return;
  const chord = event.ctrlKey || event.metaKey;
  // A key that is held down would go on to press the main button of the next screen.
  if (chord || (repeat && !target.matches("textarea"))) event.preventDefault();
  if (target.dataset.presses) {
    event.preventDefault();
    return repeat || document.getElementById(target.dataset.presses).click();
  }
  const finishes = target.matches("input") && waitingButton(target.form);
  if (finishes) event.preventDefault();
  const andNext = chord && event.shiftKey && target.form.querySelector("#and-next");
  if (repeat || !(chord || finishes)) return;
  if (andNext) andNext.click();
  else doTheMainThing(target);
});

if (off) {
  off.checked = localStorage.getItem("shortcuts") === "off";
  off.addEventListener("change", () => localStorage.setItem("shortcuts", off.checked ? "off" : "on"));

  document.addEventListener("keydown", (event) => {
    const chord = event.ctrlKey || event.metaKey;
    const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (chord || event.altKey || typing || off.checked || !Object.hasOwn(ONE_KEY, event.key)) return;
    event.preventDefault();
    ONE_KEY[event.key]();
  });
}
