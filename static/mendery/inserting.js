// Puts a field into the template that was last being edited.

let last = null;

document.addEventListener("focusin", ({ target }) => {
  if ("template" in target.dataset) last = target;
});

document.addEventListener("click", ({ target }) => {
  const { inserts } = target.dataset;
  if (!inserts) return;
  const input = last?.isConnected ? last : target.form.querySelector("[data-template][name*=body]");
  if (input !== last) input.setSelectionRange(input.value.length, input.value.length);
  input.setRangeText(inserts, input.selectionStart, input.selectionEnd, "end");
  input.focus();
  input.dispatchEvent(new Event("input", { bubbles: true }));
});
