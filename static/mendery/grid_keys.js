// Moves through the grid and edits it with the keys and the clipboard, as in a spreadsheet.
import { readBlock, writeBlock } from "./clipboard.js";
import { columns, noteTyping, placeOf, redo, rows, table, undo, write } from "./grid_cells.js";
import "./grid_pickers.js";
import { place } from "./grid_paste.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
export const say = (text, isRefusal) => Object.assign(document.getElementById("grid-said"), { textContent: text, className: isRefusal ? "problems" : "meta" });

let [active, corner] = [[0, 0], [0, 0]];
let mode = "moving"; // Or "typing" over the value, or "editing" within it, where arrows move the caret.
let hasTyped = false;
let marked = [];
let copied;

export const activeColumn = () => active[1];
const cellAt = ([row, column]) => rows[row].cells[column];
const between = (a, b) => Array.from({ length: Math.abs(a - b) + 1 }, (_, n) => Math.min(a, b) + n);
const range = () => between(active[0], corner[0]).map((row) => between(active[1], corner[1]).map((column) => [row, column]));
const inside = ([row, column]) => [Math.max(0, Math.min(row, rows.length - 1)), Math.max(0, Math.min(column, columns.length - 1))];

function extendTo(where) {
  corner = inside(where);
  for (const td of marked) td.classList.remove("ranged");
  marked = range().flat().map((each) => cellAt(each).parentElement);
  for (const td of marked.length > 1 ? marked : []) td.classList.add("ranged");
}

export function goTo(where) {
  const cell = cellAt(inside(where));
  cell.focus();
  arrive(cell);
}

function arrive(cell) {
  [active, mode] = [placeOf(cell), "moving"];
  extendTo(active);
  cell.select();
}

function writeAndStay(edits) {
  const number = write(edits);
  mode = "moving";
  cellAt(active).focus();
  cellAt(active).select();
  return number;
}

// Copies the top of the range through it. For one cell, the key takes the value above, as in a
// spreadsheet, and the button fills every row below.
export function fillDown({ toTheEnd }) {
  let block = range();
  if (block.length === 1) {
    const downs = toTheEnd ? between(active[0], rows.length - 1) : between(Math.max(active[0] - 1, 0), active[0]);
    block = downs.map((row) => block[0].map(([, column]) => [row, column]));
  }
  const number = writeAndStay(block.flat().map(([row, column]) => [row, column, cellAt([block[0][0][0], column]).value]));
  say(`Filled ${number.toLocaleString("en")} cell${number === 1 ? "" : "s"}.`);
}

export function stepBack(forward) {
  const cell = forward ? redo() : undo();
  if (cell) goTo(placeOf(cell));
  say("");
}

function edit(cell) {
  mode = "editing";
  cell.setSelectionRange(cell.value.length, cell.value.length);
}

// Returns what a key does, or nothing if the browser has it.
function actionFor({ key, shiftKey, altKey, ctrlKey, metaKey, target: cell }) {
  const [row, column] = active;
  const chord = ctrlKey || metaKey;
  const far = chord ? rows.length : 1;
  if (MOVES[key] && mode !== "editing" && !altKey) {
    const [down, across] = MOVES[key].map((by) => by * far);
    if (!shiftKey) return () => goTo([row + down, column + across]);
    return () => {
      extendTo([corner[0] + down, corner[1] + across]);
      cellAt(corner).scrollIntoView({ block: "nearest", inline: "nearest" });
    };
  }
  if (key === "Enter" && chord) return () => document.getElementById("main-button").click();
  if (key === "Enter" && altKey) {
    return () => {
      if (mode === "moving") edit(cell);
      document.execCommand("insertText", false, "\n");
    };
  }
  if (key === "Enter") return () => goTo([row + (shiftKey ? -1 : 1), column]);
  if (key === "F2") return () => edit(cell);
  if (key === "Escape") return () => (mode === "moving" ? document.querySelector("#save-grid [name=reason]").focus() : leave(cell));
  if (["Delete", "Backspace"].includes(key) && mode === "moving") return () => writeAndStay(range().flat().map((each) => [...each, ""]));
  if (!chord) return undefined;
  return { z: () => stepBack(shiftKey), y: () => stepBack(true), d: () => fillDown({}) }[key.toLowerCase()];
}

function leave(cell) {
  if (hasTyped) undo();
  hasTyped = false;
  arrive(cell);
}

table.addEventListener("keydown", (event) => {
  const action = placeOf(event.target) && !event.isComposing && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

table.addEventListener("focusin", ({ target }) => {
  // Coming back from the spreadsheet's window must not drop a range or the caret.
  if (!placeOf(target) || (target === cellAt(active) && marked.length)) return;
  hasTyped = false;
  arrive(target);
});

table.addEventListener("mousedown", (event) => {
  const { target, shiftKey } = event;
  if (!placeOf(target) || (target === document.activeElement && mode !== "moving")) return;
  event.preventDefault();
  if (shiftKey) extendTo(placeOf(target));
  else goTo(placeOf(target));
});

table.addEventListener("mouseover", ({ target, buttons }) => buttons === 1 && mode === "moving" && placeOf(target) && extendTo(placeOf(target)));
table.addEventListener("dblclick", ({ target }) => placeOf(target) && mode === "moving" && edit(target));

table.addEventListener("input", ({ target }) => {
  if (!placeOf(target)) return;
  noteTyping(target, mode === "moving" || !hasTyped);
  hasTyped = true;
  mode = mode === "moving" ? "typing" : mode;
});

table.addEventListener("copy", (event) => {
  if (mode !== "moving" || !placeOf(event.target)) return;
  event.preventDefault();
  const block = range().map((line) => line.map((each) => cellAt(each).value));
  copied = { text: writeBlock(block), block };
  event.clipboardData.setData("text/plain", copied.text);
});

table.addEventListener("paste", (event) => {
  if (!placeOf(event.target) || mode === "editing") return;
  const text = event.clipboardData.getData("text/plain");
  const block = text.replaceAll("\r", "") === copied?.text ? copied.block : readBlock(text);
  const isOne = block.length === 1 && block[0].length === 1;
  if (isOne && mode === "typing") return;
  event.preventDefault();
  const { edits, said, isRefused } = isOne ? { edits: range().flat().map((each) => [...each, block[0][0]]), said: "" } : place(block, ...range()[0][0]);
  writeAndStay(edits);
  say(said, isRefused);
});
