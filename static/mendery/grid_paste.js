// Decides where each cell of a pasted block goes: by its key and its heading, or else by its place.
import { columns, rows, table } from "./grid_cells.js";

const MOST_NAMED = 3;
const plain = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const some = (names) => names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ", …" : "");
const byKey = new Map(rows.map((row, at) => [row.key, at]));
const keyNames = [table.dataset.key, table.dataset.keyLabel, "key"].map(plain);
const columnNamed = (heading) => columns.findIndex(({ name, label }) => [name, label].map(plain).includes(plain(heading)));

// A column is the key if it names at least half of the rows that it could.
function keyColumn(body, headings) {
  const named = headings?.findIndex((heading) => keyNames.includes(plain(heading))) ?? -1;
  if (named >= 0 || body[0].length < 2) return named;
  const matches = body[0].map((_, at) => new Set(body.map((line) => line[at]?.trim()).filter((key) => byKey.has(key))).size);
  const most = Math.max(...matches);
  return most > 0 && most * 2 >= Math.min(body.length, rows.length) ? matches.indexOf(most) : -1;
}

function byTheirKeys(body, key, said) {
  const lines = new Map();
  const twice = new Set();
  const unknown = [];
  for (const line of body.filter((each) => each.some((cell) => cell.trim()))) {
    const at = byKey.get(line[key]?.trim());
    if (at === undefined) unknown.push(line[key] || "(empty)");
    else if (lines.has(at) && lines.get(at).join("\t") !== line.join("\t")) twice.add(at);
    else lines.set(at, line);
  }
  for (const at of twice) lines.delete(at);
  said.push(`Matched ${count(lines.size, "row")} by ${table.dataset.keyLabel}.`);
  if (unknown.length) said.push(`Left out ${count(unknown.length, "line")} whose key is not here: ${some(unknown)}.`);
  if (twice.size) said.push(`Left out keys that come twice with different values: ${some([...twice].map((at) => rows[at].key))}.`);
  return [...lines];
}

function inTheirOrder(body, top, said) {
  const lines = body.slice(0, rows.length - top).map((line, down) => [top + down, line]);
  said.push(`Pasted ${count(lines.length, "row")} in order.`);
  if (body.length > lines.length) said.push(`${count(body.length - lines.length, "line")} did not fit below the last row.`);
  return lines;
}

const refused = (why) => ({ edits: [], said: `Nothing was pasted: ${why}`, isRefused: true });

// Returns the edits, each a row, a column and a text, and a report for the person.
export function place(block, top, left) {
  const isHeading = (cell) => columnNamed(cell) >= 0 || keyNames.includes(plain(cell));
  const headings = block.length > 1 && block[0].some(isHeading) ? block[0] : undefined;
  const body = headings ? block.slice(1) : block;
  const key = keyColumn(body, headings);
  const said = [];
  const lines = key >= 0 ? byTheirKeys(body, key, said) : inTheirOrder(body, top, said);

  const width = block.reduce((widest, line) => Math.max(widest, line.length), 0);
  const sources = [...Array(width).keys()].filter((at) => at !== key);
  const byHeading = headings && sources.some((at) => columnNamed(headings[at] ?? "") >= 0);
  if (key >= 0 && !byHeading && sources.length > columns.length - left) {
    const advice = headings ? `No column here is called ${some(sources.map((at) => headings[at]))}.` : "Copy the headings too.";
    return refused(`it has more columns than fit. ${advice} Or copy only the key and the columns that you want.`);
  }
  const targets = sources.map((at, across) => [at, byHeading ? columnNamed(headings[at] ?? "") : left + across]);
  const fits = ([, column]) => column >= 0 && column < columns.length;
  const lost = targets.filter((target) => !fits(target)).map(([at]) => headings?.[at] || `number ${at + 1}`);
  // With no key, what is left over is a sign that the lines belong to other rows.
  if (key < 0 && lost.length) return refused(`it has columns that do not fit here, and none with these rows' ${table.dataset.keyLabel}. Copy that column too, or only the values.`);
  if (key < 0 && !headings && top === 0 && body.length === rows.length + 1) return refused(`it has one line more than the grid has rows. If “${body[0][0].slice(0, 40)}” is a heading, copy it without that line.`);
  if (headings) said.push("The first line was read as headings.");
  if (lost.length) said.push(`Left out ${count(lost.length, "column")} that the grid does not show: ${some(lost)}.`);
  const edits = lines.flatMap(([row, line]) => targets.filter(fits).map(([at, column]) => [row, column, line[at] ?? ""]));
  return { edits, said: said.join(" ") };
}
