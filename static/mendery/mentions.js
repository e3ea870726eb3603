// Completes the name after an "@" in a textarea[data-mentions].

const MOST_OFFERED = 6;
const bell = document.getElementById("bell");
const list = Object.assign(document.createElement("ul"), { id: "mentionable", className: "mentionable", role: "listbox", ariaLabel: "People" });
const ask = (address) => fetch(address).then((reply) => reply.json());
const begun = (input) => input.value.slice(0, input.selectionStart).match(/(?<![\p{L}\p{N}_/.])@([\p{L}\p{N}_.@+-]*)$/u)?.[1];
let people;

function close() {
  list.previousElementSibling?.removeAttribute("aria-activedescendant");
  list.remove();
}

function point(input, option) {
  for (const each of list.children) each.ariaSelected = each === option;
  input.setAttribute("aria-activedescendant", option.id);
}

async function offer(input) {
  if (begun(input) === undefined) return close();
  people ??= ask(bell.dataset.peopleAt).then((answer) => answer.people, () => (people = undefined) ?? []);
  const known = await people;
  const typed = begun(input)?.toLowerCase();
  const at = ([name]) => name.toLowerCase().indexOf(typed);
  const found = typed === undefined ? [] : known.filter((each) => at(each) >= 0).sort((a, b) => at(a) - at(b));
  if (!found.length || input !== document.activeElement) return close();
  list.replaceChildren(...found.slice(0, MOST_OFFERED).map(([name, roles], number) => {
    const option = Object.assign(document.createElement("li"), { id: `mentionable-${number}`, role: "option" });
    option.append(option.dataset.name = name, " ", Object.assign(document.createElement("span"), { className: "meta", textContent: roles }));
    return option;
  }));
  input.after(list);
  list.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-controls", list.id);
  point(input, list.firstChild);
}

function take(input, option) {
  input.setSelectionRange(input.selectionStart - (begun(input) ?? "").length, input.selectionStart);
  document.execCommand("insertText", false, `${option.dataset.name} `); // So that it can be undone.
  close();
}

document.addEventListener("input", ({ target }) => target.matches("[data-mentions]") && offer(target));
document.addEventListener("focusout", ({ target }) => target === list.previousElementSibling && close());

list.addEventListener("mousedown", (event) => {
  event.preventDefault();
  if (event.target.closest("li")) take(list.previousElementSibling, event.target.closest("li"));
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target !== list.previousElementSibling || event.ctrlKey || event.metaKey || event.isComposing) return;
  const chosen = list.querySelector("[aria-selected=true]");
  if (key === "ArrowDown") point(target, chosen.nextSibling ?? list.firstChild);
  else if (key === "ArrowUp") point(target, chosen.previousSibling ?? list.lastChild);
  else if (key === "Enter" || key === "Tab") take(target, chosen);
  else if (key === "Escape") close();
  else return;
  event.preventDefault();
}, true);
