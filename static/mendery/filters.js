// A list's filters apply as they change. The form stays while the rest of the screen is replaced.

const isOurs = ({ requestConfig, elt }) => (requestConfig?.elt ?? elt).id === "filters";

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!isOurs(detail)) return;
  for (const [name, value] of [...detail.formData]) if (!value) detail.formData.delete(name);
});

// Moving the form drops its focus. It is given back before the next key can arrive.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const focused = document.activeElement;
  if (isOurs(detail) && focused.closest("#filters")) queueMicrotask(() => focused.focus());
});
