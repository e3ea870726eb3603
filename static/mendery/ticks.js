// Keeps a list's ticks while the person pages through it, and sends them all with its buttons.

const MOST = 1000; // As many as an address can hold.
const form = () => document.querySelector("#selection.selection");
const boxes = () => [...document.querySelectorAll("[form=selection][type=checkbox]")];
const listOf = () => [...form().querySelectorAll("[type=hidden]")].map(({ name, value }) => `${name}=${value}`).join("&");
const key = () => `ticks:${document.getElementById("main").dataset.user}`;

// Only one list's ticks are kept, so none can be sent unseen with another filter.
function ticked() {
  const { list, ids } = JSON.parse(sessionStorage.getItem(key()) ?? "{}");
  return new Set(list === listOf() ? ids : []);
}

function keep(ids) {
  sessionStorage.setItem(key(), JSON.stringify({ list: listOf(), ids: [...ids] }));
  const button = form().querySelector("[data-all]");
  const elsewhere = ids.size - boxes().filter((box) => box.checked).length;
  button.textContent = ids.size ? `${button.dataset.verb} the ${ids.size} selected${elsewhere ? ` (${elsewhere} not on this page)` : ""}` : button.dataset.all;
  document.getElementById("untick").hidden = !ids.size;
  form().classList.toggle("ticked", ids.size > 0);
}

export function restoreTicks() {
  if (!form()) return;
  const ids = ticked();
  for (const box of boxes()) box.checked = ids.has(box.value);
  keep(ids);
}

// A batch or a grid that was made of them has used them up.
export const forgetTicks = () => sessionStorage.removeItem(key());

document.addEventListener("change", ({ target }) => {
  if (!form() || !target.matches("[form=selection]")) return;
  const ids = ticked();
  target.checked &&= ids.size < MOST;
  ids[target.checked ? "add" : "delete"](target.value);
  keep(ids);
});

document.addEventListener("click", ({ target }) => {
  if (target.id !== "untick") return;
  forgetTicks();
  restoreTicks();
});

document.addEventListener("formdata", ({ target, formData }) => {
  if (target === form() && ticked().size) formData.set("job", [...ticked()].join("."));
}, true);

addEventListener("pageshow", restoreTicks);
