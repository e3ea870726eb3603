// Every page works without this. It adds counters, local times, kept drafts and shortcuts.
import "./bell.js";
import { catchUp } from "./catch_up.js";
import { csrfToken } from "./csrf.js";
import { discardDraft, forgetDraft, restoreDraft, settleDraft } from "./drafts.js";
import "./filters.js";
import "./inserting.js";
import "./keys.js";
import "./mentions.js";
import "./menus.js";
import "./once.js";
import { placeThreads } from "./threads.js";
import { forgetTicks, restoreTicks } from "./ticks.js";
import "./writing.js";

const trouble = document.getElementById("trouble");

function count(counter) {
  const length = [...document.getElementById(counter.dataset.counts).value.trim()].length;
  const limit = Number(counter.dataset.limit);
  const over = length > limit;
  counter.textContent = `${length} / ${limit}${over ? ` (${length - limit} over)` : ""}`;
  counter.classList.toggle("over", over);
}

// A textarea scrolls to its caret on focus, but never to a selection.
function showCaret(input, at) {
  input.setSelectionRange(at, at);
  input.blur();
  input.focus();
}

function selectLine(input, number) {
  const lines = input.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  showCaret(input, start);
  input.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
}

function reword(input, button) {
  const { passage, wording } = button.dataset;
  if (passage && !input.value.includes(passage)) {
    button.textContent = "That passage is not there word for word";
    return;
  }
  input.value = passage ? input.value.replaceAll(passage, () => wording) : wording;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  input.focus();
  const { reason } = input.form.elements;
  if (reason && !reason.value) {
    reason.value = button.dataset.reason;
    reason.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

// Only when the page opens: later the focus is wherever the person has put it.
function goToTheFault() {
  const field = document.querySelector(".at-fault");
  const input = field?.querySelector("[data-field]:not([readonly])");
  if (!input?.offsetParent || document.querySelector(".thread.open") || location.hash || document.activeElement !== document.body) return;
  const { line } = field.querySelector("[data-line]")?.dataset ?? {};
  const named = [...field.querySelector(".problems").textContent.replace(`“${input.labels[0].textContent}”`, "").matchAll(/“(.+?)”|(https?:\S+[^\s.,])/g)].map((found) => found[1] ?? found[2].replace(/^https?:\/\/[^/]+(?=\/.)/, ""));
  const at = input.matches("textarea") ? named.map((words) => input.value.indexOf(words)).findLast((index) => index >= 0) : undefined;
  if (line) selectLine(input, Number(line));
  else if (at !== undefined) showCaret(input, at);
  else input.setSelectionRange?.(...Array(2).fill(input.matches("input") ? input.value.length : 0));
  input.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function enhance(root) {
  restoreTicks();
  if (root.querySelector("[data-uses-ticks]")) forgetTicks();
  for (const time of root.querySelectorAll("time")) {
    time.title = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  }
  const outdated = [...root.querySelectorAll("form[data-draft]")].filter(restoreDraft);
  root.querySelectorAll("[data-counts]").forEach(count);
  placeThreads();
  root.querySelector("form .errorlist")?.parentElement.querySelector("input, textarea, select").focus();
  if (outdated.length) catchUp();
}

const isRefusal = (xhr) => xhr.responseText.includes('id="main"');

function showTrouble(message) {
  trouble.textContent = message;
  trouble.hidden = false;
}

document.addEventListener("input", () => document.querySelectorAll("[data-counts]").forEach(count));

// Refused here, a file that is too large need not be sent first.
document.addEventListener("change", ({ target }) => {
  const { megabytes } = target.dataset;
  // A sheet of failing rows is named after its pipeline.
  const own = [...(target.form?.elements.pipeline?.options ?? [])].find(({ value }) => target.files?.[0]?.name.startsWith(`${value}-failing`));
  if (own) own.selected = true;
  if (megabytes) target.setCustomValidity(target.files[0]?.size > megabytes * 1e6 ? `Choose a file of at most ${megabytes} MB.` : "");
});

document.addEventListener("submit", (event) => {
  const isUnsaved = event.submitter?.name === "skip" && document.querySelector("#repair .unsaved:not([hidden])");
  if (isUnsaved && !confirm("Skip this job without saving what you typed?")) event.preventDefault();
});

document.addEventListener("saved", ({ target }) => forgetDraft(target));

document.addEventListener("click", (event) => {
  const button = event.target.closest("button, a");
  const { opens, selects, line, rewords, offers, discards, confirm: question } = button?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (selects) selectLine(document.getElementById(selects), Number(line));
  if (offers && !button.form.elements.reason.value) button.form.elements.reason.value = offers;
  if (rewords) reword(document.getElementById(rewords), button);
  if (question && (button.form?.reportValidity() === false || !confirm(question))) event.preventDefault();
  else if (discards !== undefined) discardDraft(button.closest("form"));
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  const token = csrfToken();
  if (token && detail.verb === "post") detail.parameters.csrfmiddlewaretoken = token;
  // htmx leaves out a button that stands outside its form, as Undo does.
  const pressed = detail.triggeringEvent?.submitter;
  if (pressed?.name) detail.parameters[pressed.name] = pressed.value;
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { elt: sender } = detail.requestConfig;
  // Our own refusals come back as the same screen. Any other would swap the form for nothing.
  if ([403, 404].includes(detail.xhr.status) && !isRefusal(detail.xhr)) detail.shouldSwap = false;
  if (sender.dataset.draft && detail.xhr.status === 200) settleDraft(sender, detail);
});

// A button that is replaced between the press and the release of the mouse gets no click.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const same = detail.target.innerHTML.trim() === detail.fragment.innerHTML?.trim();
  if (same || detail.target.matches(":active")) detail.shouldSwap = false;
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const { status } = detail.xhr;
  if (!trouble || "quiet" in detail.requestConfig.elt.dataset) return;
  if (status === 0) showTrouble("Mendery cannot be reached. What you typed is safe; try again in a moment.");
  else if (status === 403 && !isRefusal(detail.xhr)) showTrouble("That was not allowed. What you typed is safe; reload the page to see why.");
  else if (status >= 400 && ![409, 422].includes(status) && !isRefusal(detail.xhr)) showTrouble("Something went wrong on the server. What you typed is safe; try again.");
  else trouble.hidden = true;
});

document.addEventListener("htmx:load", ({ detail: { elt } }) => elt === document.body || enhance(elt));

// The dashboard's days are the reader's own.
document.cookie = `mendery_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

enhance(document);
goToTheFault();
