// Keeps what was typed into a form[data-draft] through a reload, a sign-in or a lost connection.

const keyOf = (form) => `draft:${document.getElementById("main").dataset.user}:${form.dataset.draft}`;
const read = (form) => JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "{}");
const inputsOf = (form) => [...form.querySelectorAll("input:not([type=hidden], [type=checkbox]), textarea, select")];

function write(form, draft) {
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
  } catch {
    // The storage is full or turned off. The text is still in the form.
  }
}

// An edit keeps the version and the digest that it was made against, so that the server still
// sees a conflict after the draft has been restored into a newer page.
function remember(form, input) {
  const draft = read(form);
  const names = [input.name, `seen-${input.dataset.field}`, input.name !== "reason" && "version"];
  for (const name of names.filter((each) => form.elements[each])) draft[name] = form.elements[name].value;
  write(form, draft);
}

export function restoreDraft(form) {
  if ("refused" in form.dataset) {
    // The server has sent the text back itself, against the version that the person now sees.
    const names = Object.keys(read(form)).filter((name) => form.elements[name]);
    write(form, Object.fromEntries(names.map((name) => [name, form.elements[name].value])));
    return;
  }
  const draft = read(form);
  if (!inputsOf(form).some((input) => input.name in draft && draft[input.name] !== input.value)) return;
  for (const [name, value] of Object.entries(draft)) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  form.closest("details")?.setAttribute("open", "");
  setTimeout(() => form.dispatchEvent(new Event("input")));
}

export function forgetDraft(form, { onlyReason = false } = {}) {
  const { reason, version, ...edits } = read(form);
  write(form, onlyReason ? edits : {});
}

export const isTyping = () => document.activeElement.matches("form[data-draft] :is(input, textarea)");

document.addEventListener("input", ({ target }) => {
  if (target.form?.dataset.draft && inputsOf(target.form).includes(target)) remember(target.form, target);
});
