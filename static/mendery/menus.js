// A menu that asks something takes the focus, or the answer's letters would act as shortcuts.
document.addEventListener("click", (event) => {
  const menu = event.target.closest(".menu > summary")?.parentElement;
  if (!menu || menu.open) return;
  event.preventDefault();
  for (const other of document.querySelectorAll(".menu[open]")) other.open = false;
  menu.open = true;
  menu.querySelector("[data-asks]")?.focus();
});

document.addEventListener("keydown", ({ key, target, isComposing }) => {
  const menu = target.closest(".menu[open]");
  if (key !== "Escape" || isComposing || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});
