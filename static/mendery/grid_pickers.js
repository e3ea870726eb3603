// Offers a list of choices or a calendar in the cell that has the focus. Alt+Down opens it.
// The cell itself stays text, so that typing, pasting and filling down work in it as in any other.
import { columns, placeOf, rows, table, write } from "./grid_cells.js";

const kinds = JSON.parse(document.getElementById("kinds").textContent);
const MODES = { number: "decimal", url: "url" };

function pickerFor({ name, label }) {
  const { type, choices = [] } = kinds[name];
  if (!choices.length && type !== "date") return undefined;
  const picker = choices.length ? document.createElement("select") : Object.assign(document.createElement("input"), { type: "date" });
  picker.append(...(choices.length ? ["", ...choices] : []).map((each) => new Option(each)));
  picker.addEventListener("change", () => {
    const cell = picker.previousElementSibling;
    write([[...placeOf(cell), picker.value]]);
    cell.focus();
  });
  return Object.assign(picker, { className: "picker", tabIndex: -1, ariaLabel: `Choose ${label}` });
}

const pickers = columns.map(pickerFor);
for (const row of rows) row.cells.forEach((cell, at) => (cell.inputMode = MODES[kinds[columns[at].name].type] ?? ""));

table.addEventListener("focusin", ({ target }) => {
  if (!placeOf(target)) return;
  const picker = target.readOnly ? undefined : pickers[placeOf(target)[1]];
  for (const other of pickers) if (other !== picker) other?.remove();
  if (!picker) return;
  picker.value = target.value;
  if (picker.previousElementSibling !== target) target.after(picker);
});

table.addEventListener("keydown", ({ target, key, altKey }) => {
  if (altKey && key === "ArrowDown" && placeOf(target)) target.nextElementSibling?.showPicker();
});
