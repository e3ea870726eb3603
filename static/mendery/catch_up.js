// Brings a screen up to date once the work that it was watching has come to rest. That loses no
// typed text, no tick and no refusal.
import { draftOf, isKept, settleDraft, unsavedIn } from "./drafts.js";

const TRY_AGAIN_MS = 500;
const touched = new Set();
let waiting;

const isTick = (input) => input.type === "checkbox";
const stillTouched = () => [...touched].filter((input) => input.isConnected || !touched.delete(input));

// Says whether replacing this part would swallow a click, or leave its answer nowhere to go.
const isInUse = (part) => Boolean(part.querySelector(":active, form.htmx-request"));

function mustWait(main) {
  const wouldBeDisturbed = (input) => (isKept(input) ? input === document.activeElement : !isTick(input) && input.value);
  return isInUse(main) || main.querySelector(".menu[open], form .errorlist") || stillTouched().some(wouldBeDisturbed);
}

function later(main) {
  clearTimeout(waiting);
  waiting = setTimeout(() => main.isConnected && catchUp(), TRY_AGAIN_MS);
}

// A job's unsaved text goes along, so that the server can set it beside what is saved now.
function request(main) {
  const swap = { target: main, select: "#main", swap: "outerHTML" };
  const form = main.querySelector("form[data-compares]");
  if (!form || !(unsavedIn(form).length || draftOf(form).version)) {
    return htmx.ajax("GET", location.pathname + location.search, swap);
  }
  const values = new FormData(form);
  for (const [name, value] of Object.entries({ ...draftOf(form), do: "compare" })) values.set(name, value);
  return htmx.ajax("POST", form.getAttribute("action"), { ...swap, values });
}

function carryOver(old) {
  const main = document.getElementById("main");
  for (const refusal of old.querySelectorAll("[role=alert]:not([hidden])")) {
    const place = document.getElementById(refusal.id);
    if (!place) main.querySelector(".heading").after(refusal);
    else if (place.hidden) place.replaceWith(refusal);
  }
  for (const tick of old.querySelectorAll("[type=checkbox]")) {
    if (tick.checked === tick.defaultChecked) continue;
    const twin = [...main.querySelectorAll("[type=checkbox]")].find(({ name, value }) => name === tick.name && value === tick.value);
    if (twin && twin.checked !== tick.checked) twin.click();
  }
}

export function catchUp() {
  const main = document.getElementById("main");
  if (mustWait(main)) later(main);
  else request(main).catch(() => later(main));
}

const isCatchingUp = ({ requestConfig }) => requestConfig.elt === document.body;

document.addEventListener("input", ({ target }) => target.form && touched.add(target));

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { target, xhr, requestConfig } = detail;
  if (!isCatchingUp(detail)) {
    if (requestConfig.verb === "get" && !requestConfig.elt.matches("form") && isInUse(target)) detail.shouldSwap = false;
  } else if (!target.isConnected || mustWait(target)) {
    detail.shouldSwap = false;
    later(target);
  } else if (detail.shouldSwap) {
    if (requestConfig.verb === "post" && xhr.status === 200) settleDraft(target.querySelector("form[data-compares]"), detail);
    queueMicrotask(() => target.isConnected || carryOver(target));
  }
});

document.addEventListener("htmx:load", ({ detail: { elt } }) => {
  if (elt.matches("#status, #watch") && !elt.matches("[hx-get]")) catchUp();
});
