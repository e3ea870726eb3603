// Checks the grid's rows as they change, keeps what was typed, and saves it as one batch.
import { csrfToken } from "./csrf.js";
import { canUndo, changed, columns, rows, table, typedIn, typedRows, write } from "./grid_cells.js";
import { activeColumn, fillDown, goTo, say, stepBack } from "./grid_keys.js";

const [QUIET_MS, TRY_AGAIN_MS, AT_ONCE] = [200, 3000, 25];
const WORDS = { passes: "would pass", runs: "would run", hidden: "would pass but stay withdrawn", fails: "would still fail", refused: "cannot be saved", changed: "changed meanwhile", checking: "being checked" };
const MARKS = { passes: "✓ Would pass.", runs: "→ Would run.", hidden: "! Would pass.", fails: "✕", refused: "✕", changed: "!", checking: "Checking …" };
const RIVALS = { text: "has the same title and text", path: "gets its URL" }; // In the batch's order.

const form = document.getElementById("save-grid");
const tool = (name) => document.querySelector(`[data-grid=${name}]`);
const byId = new Map(rows.map((row) => [row.id, row]));
const address = new URL(location);
const due = new Set();
let [timer, isChecking, isSaving] = [undefined, false, false];

const selection = [...address.searchParams].filter(([name]) => !["field", "also"].includes(name));
const draftKey = `grid:${document.getElementById("main").dataset.user}:${new URLSearchParams(selection)}`;
const asSent = (some) => Object.fromEntries(some.map((row) => [row.id, { stamp: row.stamp, values: typedIn(row) }]));

async function ask(url, body) {
  const token = csrfToken() ?? form.elements.csrfmiddlewaretoken.value;
  const reply = await fetch(url, { method: "POST", body: JSON.stringify(body), headers: { "X-CSRFToken": token } }).catch(() => undefined);
  if (!reply) throw new Error("Mendery cannot be reached. What you typed is safe; try again in a moment.");
  if (reply.redirected) throw new Error("You are signed out. What you typed is safe; reload the page to sign in.");
  const answer = await reply.json().catch(() => ({ error: "That did not work. What you typed is safe; reload the page and try again." }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function refuse(message) {
  Object.assign(document.getElementById("grid-refusal"), { textContent: message, hidden: !message });
}

function keep() {
  try {
    sessionStorage.setItem(draftKey, JSON.stringify({ rows: asSent(typedRows()), reason: form.elements.reason.value }));
    return true;
  } catch {
    return false; // The storage is full or turned off, so leaving the page asks first.
  }
}

// Puts back what was typed, with the stamp that it was typed against.
function restore() {
  const draft = JSON.parse(sessionStorage.getItem(draftKey)) ?? { rows: JSON.parse(document.getElementById("typed").textContent), reason: "" };
  const typed = Object.entries(draft.rows);
  const names = columns.map(({ name }) => name);
  const more = new URL(address);
  const absent = typed.map(([id]) => id).filter((id) => !byId.has(id));
  for (const name of new Set(typed.flatMap(([, { values }]) => Object.keys(values)))) {
    if (!names.includes(name) && !address.searchParams.has("field", name)) more.searchParams.append("field", name);
  }
  if (absent.length && !address.searchParams.has("also", absent.join("."))) more.searchParams.append("also", absent.join("."));
  if (more.href !== address.href) return location.replace(more);
  const cells = [];
  for (const [id, { stamp, values }] of typed.filter(([each]) => byId.has(each))) {
    const row = Object.assign(byId.get(id), { stamp });
    for (const [name, text] of Object.entries(values).filter(([each]) => names.includes(each))) {
      cells.push(Object.assign(row.cells[names.indexOf(name)], { value: text }));
    }
  }
  form.elements.reason.value = draft.reason;
  return changed(cells);
}

// Of two rows that want one URL or one text, the upper gets it, as in the batch.
function verdicts() {
  const holders = new Map();
  return new Map(typedRows().map((row) => {
    const verdict = row.verdict ?? { state: "checking", said: "" };
    const wanted = Object.keys(RIVALS).filter((kind) => verdict.wants?.[kind]).map((kind) => [kind, `${kind} ${verdict.wants[kind]}`]);
    const [kind, lost] = wanted.find(([, key]) => holders.has(key)) ?? [];
    if (lost) return [row, { state: "fails", said: `“${holders.get(lost)}” above ${RIVALS[kind]}.` }];
    for (const [, key] of wanted) holders.set(key, verdict.title);
    return [row, verdict];
  }));
}

function settle(row, isMineKept) {
  const { stamp, now } = row.verdict;
  row.stamp = row.tr.dataset.stamp = stamp;
  const cells = row.cells.filter((_, at) => columns[at].name in now);
  for (const cell of cells) {
    const [mine, theirs] = [cell.value, now[columns[row.cells.indexOf(cell)].name]];
    Object.assign(cell, { defaultValue: theirs, value: isMineKept ? mine : theirs });
  }
  changed(cells);
  cells[0]?.focus();
}

function show(row, verdict) {
  const theirs = Object.entries(verdict?.now ?? {}).map(([name, text]) => `Its saved ${columns.find((each) => each.name === name).label} is “${text.slice(0, 200)}”.`);
  const text = verdict ? [MARKS[verdict.state], verdict.said, ...theirs].join(" ") : row.problem;
  if (text === (row.shown ?? row.problem)) return;
  row.shown = row.note.textContent = text;
  row.note.dataset.state = verdict?.state ?? "";
  for (const [label, isMineKept] of verdict?.state === "changed" ? [["Keep mine", true], ["Take theirs", false]] : []) {
    row.note.append(" ", Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: label, onclick: () => settle(row, isMineKept) }));
  }
}

function paint() {
  const all = verdicts();
  for (const row of rows) show(row, all.get(row));
  const counts = Object.groupBy(all.values(), ({ state }) => state);
  const parts = Object.keys(WORDS).filter((state) => counts[state]).map((state) => `${counts[state].length.toLocaleString("en")} ${WORDS[state]}`);
  const labels = columns.filter(({ name }) => [...all.keys()].some((row) => name in typedIn(row))).map(({ label }) => label);
  const toSave = all.size - (counts.refused?.length ?? 0) - (counts.changed?.length ?? 0) - (form.elements.leave_failing.checked ? counts.fails?.length ?? 0 : 0);
  document.getElementById("grid-tally").textContent = all.size ? `Not saved yet: ${parts.join(", ")}.` : "Nothing is typed yet.";
  Object.assign(document.getElementById("main-button"), { disabled: !toSave, textContent: `Save and re-run${toSave ? ` ${toSave.toLocaleString("en")} job${toSave === 1 ? "" : "s"}` : ""}` });
  form.elements.leave_failing.parentElement.hidden = !counts.fails;
  form.elements.reason.dataset.workedOut = all.size ? `Corrected ${new Intl.ListFormat("en").format(labels)} in the grid.` : "";
  [tool("undo").disabled, tool("discard").disabled] = [!canUndo(), !all.size];
}

// The row that was changed last goes first, so that typing is answered while a paste is checked.
async function check() {
  if (isChecking || !due.size) return;
  const latest = Math.max(...[...due].map((row) => row.turn));
  const some = [...due].filter((row) => row.turn === latest).slice(0, AT_ONCE);
  isChecking = true;
  try {
    const { rows: answers } = await ask(table.dataset.check, { rows: asSent(some) });
    for (const row of some.filter(({ turn }) => turn === latest)) {
      row.verdict = answers[row.id];
      due.delete(row);
    }
    if (table.dataset.troubled) say("");
    delete table.dataset.troubled;
    paint();
    checkSoon(0);
  } catch ({ message }) {
    table.dataset.troubled = "yes";
    say(message);
    checkSoon(TRY_AGAIN_MS);
  } finally {
    isChecking = false;
  }
}

function checkSoon(delay) {
  clearTimeout(timer);
  timer = setTimeout(check, delay);
}

let turn = 0;

function recheck(some) {
  const typed = new Set(typedRows());
  turn += 1;
  for (const row of some) {
    Object.assign(row, { verdict: undefined, turn });
    due[typed.has(row) ? "add" : "delete"](row);
    if (!typed.has(row)) row.stamp = row.tr.dataset.stamp;
  }
  keep();
  paint();
  checkSoon(QUIET_MS);
}

async function takeSuggestions() {
  const column = activeColumn();
  const { name, label } = columns[column];
  const open = rows.filter((row) => !row.cells[column].readOnly && !(name in typedIn(row)));
  const edits = [];
  for (let from = 0; from < open.length; from += 2 * AT_ONCE) {
    say(`Working out suggestions for ${label}: ${from} of ${open.length} …`);
    const some = open.slice(from, from + 2 * AT_ONCE);
    const sent = some.map((row) => [row.id, { stamp: row.stamp, values: { [name]: row.cells[column].value } }]);
    const { rows: answers } = await ask(table.dataset.suggest, { rows: Object.fromEntries(sent) });
    edits.push(...some.map((row) => [rows.indexOf(row), column, answers[row.id][name]]));
  }
  const number = write(edits.filter(([at]) => !(name in typedIn(rows[at]))));
  say(number ? `Took ${number.toLocaleString("en")} suggestion${number === 1 ? "" : "s"} for ${label}.` : `There is no suggestion for ${label}.`);
}

async function save(event) {
  event.preventDefault();
  if (isSaving) return;
  isSaving = table.inert = true;
  try {
    const { reason, leave_failing: leave } = form.elements;
    const { next } = await ask(form.action, { rows: asSent(typedRows()), reason: reason.value, leave_failing: leave.checked });
    sessionStorage.removeItem(draftKey); // The batch has it all now, and gives back what it skips.
    location.assign(next);
  } catch ({ message }) {
    isSaving = table.inert = false;
    refuse(message);
    recheck(typedRows());
  }
}

table.addEventListener("typed", ({ detail }) => recheck(detail));
form.addEventListener("submit", save);
form.addEventListener("input", () => { keep(); paint(); });
tool("fill").addEventListener("click", () => fillDown({ toTheEnd: true }));
tool("undo").addEventListener("click", () => stepBack(false));
tool("suggest").addEventListener("click", () => takeSuggestions().catch(({ message }) => say(message)));
tool("discard").addEventListener("click", () => {
  write(rows.flatMap((row, down) => row.cells.map((cell, across) => [down, across, cell.defaultValue])));
  goTo([0, 0]);
  say("What you typed is discarded. Undo brings it back.");
});
document.getElementById("add-column")?.addEventListener("change", ({ target }) => {
  for (const name of [...columns.map((each) => each.name), target.value]) {
    if (!address.searchParams.has("field", name)) address.searchParams.append("field", name);
  }
  location.replace(address);
});
addEventListener("beforeunload", (event) => !isSaving && typedRows().length && !keep() && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

restore();
goTo([0, Math.max(rows[0].cells.findIndex((cell) => cell.parentElement.matches(".faulty")), 0)]);
