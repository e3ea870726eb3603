// The grid's rows and cells, what was typed in them, and the way back.

export const table = document.getElementById("grid");
export const columns = [...table.tHead.querySelectorAll("[data-field]")].map((th) => ({ name: th.dataset.field, label: th.textContent }));
export const rows = [...table.tBodies[0].rows].map((tr) => ({
  tr,
  id: tr.dataset.job,
  key: tr.dataset.key,
  stamp: tr.dataset.stamp,
  cells: [...tr.querySelectorAll("textarea")],
  note: tr.lastElementChild,
  problem: tr.lastElementChild.textContent,
}));

const places = new Map(rows.flatMap((row, down) => row.cells.map((cell, across) => [cell, [down, across]])));
const known = new Map([...places.keys()].map((cell) => [cell, cell.value]));
const done = [];
const undone = [];

export const placeOf = (cell) => places.get(cell);
export const canUndo = () => done.length > 0;
const isTyped = (cell) => cell.value.trim() !== cell.defaultValue.trim();
export const typedIn = (row) => Object.fromEntries(row.cells.flatMap((cell, at) => (isTyped(cell) ? [[columns[at].name, cell.value]] : [])));
export const typedRows = () => rows.filter((row) => row.cells.some(isTyped));

export function changed(cells) {
  for (const cell of cells) {
    known.set(cell, cell.value);
    cell.parentElement.classList.toggle("typed", isTyped(cell));
    cell.rows = Math.min(cell.value.split("\n").length, 4);
  }
  table.dispatchEvent(new CustomEvent("typed", { detail: new Set(cells.map((cell) => rows[placeOf(cell)[0]])) }));
}

function record(step) {
  if (step.length) done.push(step);
  undone.length = 0;
}

// Makes edits, each a row, a column and a text, as one step. Returns how many cells changed.
export function write(edits) {
  const step = edits.map(([row, column, text]) => [rows[row].cells[column], text]).filter(([cell, text]) => !cell.readOnly && cell.value !== text);
  record(step.map(([cell]) => [cell, cell.value]));
  for (const [cell, text] of step) cell.value = text;
  changed(step.map(([cell]) => cell));
  return step.length;
}

// The keys of one visit to a cell are one step.
export function noteTyping(cell, isFirst) {
  if (isFirst || done.at(-1)?.[0][0] !== cell) record([[cell, known.get(cell)]]);
  changed([cell]);
}

function turn(from, to) {
  const step = from.pop() ?? [];
  if (step.length) to.push(step.map(([cell]) => [cell, cell.value]));
  for (const [cell, text] of step) cell.value = text;
  changed(step.map(([cell]) => cell));
  return step[0]?.[0];
}

export const undo = () => turn(done, undone);
export const redo = () => turn(undone, done);
