// Keeps what was typed into a form[data-draft] through a reload, a sign-in or a lost connection,
// and marks it as not saved.

const keyOf = (form) => `draft:${document.getElementById("main").dataset.user}:${form.dataset.draft}`;
const inputsOf = (form) => [...form.querySelectorAll("input:not([type=hidden], [type=checkbox], [type=file], [type=password]), textarea, select")];

export const isKept = (input) => Boolean(input.form?.dataset.draft) && inputsOf(input.form).includes(input);
export const draftOf = (form) => JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "{}");

function write(form, draft) {
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
  } catch {
    // The storage is full or turned off. The text is still in the form.
  }
}

// Returns the inputs that differ from what is saved. A reason is no change.
export function unsavedIn(form) {
  const asRendered = form.cloneNode(true);
  HTMLFormElement.prototype.reset.call(asRendered); // An input named "reset" hides the method.
  const differs = ({ name }) => form.elements[name].value !== asRendered.elements[name].value;
  return inputsOf(form).filter((input) => input.name !== "reason" && ("sentBack" in input.dataset || differs(input)));
}

function mark(form) {
  const note = form.querySelector(".unsaved");
  if (!note) return;
  const unsaved = unsavedIn(form);
  for (const input of inputsOf(form)) input.toggleAttribute("data-unsaved", unsaved.includes(input));
  note.hidden = !unsaved.length && !form.querySelector("[name=reset]:checked");
}

// An edit keeps the version and the digest that it was made against, so that the server still
// sees a conflict after the draft has been restored into a newer page.
function remember(form, wanted = () => true) {
  const edits = unsavedIn(form).filter(wanted).flatMap((input) => [input.name, `seen-${input.dataset.field}`, "version"]);
  const { reason } = form.elements;
  const names = [...edits, reason?.value && wanted(reason) && "reason"].filter((name) => name && form.elements[name]);
  write(form, Object.fromEntries(names.map((name) => [name, form.elements[name].value])));
}

// The server has put the text in the form itself. After a refusal the draft keeps its old version
// until the person types again, so that a reload shows the refusal too.
function keepSentBack(form) {
  const draft = draftOf(form);
  // A form that knows the saved values has marked its own inputs.
  if (!("compares" in form.dataset)) {
    for (const input of inputsOf(form)) input.toggleAttribute("data-sent-back", input.name in draft);
  }
  if (!draft.version) remember(form);
}

// Puts a draft back in its form. Says whether the job has changed or closed since it was typed.
export function restoreDraft(form) {
  const draft = "refused" in form.dataset ? {} : draftOf(form);
  const outdated = "compares" in form.dataset && draft.version && (draft.version !== form.elements.version.value || "closed" in form.dataset);
  if ("refused" in form.dataset) keepSentBack(form);
  if (inputsOf(form).some(({ name }) => name in draft && draft[name] !== form.elements[name].value)) {
    for (const [name, value] of Object.entries(draft)) {
      if (form.elements[name]) form.elements[name].value = value;
    }
    const unsaved = unsavedIn(form);
    for (const fold of document.querySelectorAll("details:not(.menu)")) {
      if (fold.contains(form) || unsaved.some((input) => fold.contains(input))) fold.open = true;
    }
    setTimeout(() => form.dispatchEvent(new Event("input")));
  }
  mark(form);
  return Boolean(outdated);
}

// Forgets a draft that the server has accepted. What its answer holds still unsaved is kept, and so
// is what was typed while the request was on its way.
export function settleDraft(form, { xhr, requestConfig: { parameters: sent } }) {
  const forms = new DOMParser().parseFromString(xhr.responseText, "text/html").querySelectorAll("form[data-refused]");
  const { version, ...text } = draftOf(form);
  if ([...forms].some((each) => each.dataset.draft === form.dataset.draft)) write(form, text);
  else remember(form, ({ name }) => name in text && text[name] !== sent[name]);
}

export const forgetDraft = (form) => write(form, {});
export const discardDraft = (form) => write(form, { reason: draftOf(form).reason });

document.addEventListener("input", ({ target }) => {
  if (isKept(target)) remember(target.form);
  if (target.form?.dataset.draft) mark(target.form);
});
