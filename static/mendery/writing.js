// The text's toolbar, its image upload, and the rendered page that scrolls along beside it.
import { csrfToken } from "./csrf.js";

const WRAPS = { bold: ["**", "**", "bold text"], italic: ["*", "*", "italic text"], link: ["[", "](https://)", "link text"] };
const STARTS = { heading: "## ", list: "- " };
const textOf = (element) => element.closest(".writing")?.querySelector("textarea");

// By this route the browser's own undo knows of it.
function insert(text, words) {
  text.focus();
  document.execCommand("insertText", false, words);
}

function wrap(text, [before, after, sample]) {
  const { selectionStart: start, selectionEnd: end } = text;
  const [, lead, chosen, trail] = text.value.slice(start, end).match(/^(\s*)(.*?)(\s*)$/s);
  const inner = chosen || sample;
  insert(text, lead + before + inner + after + trail);
  const from = start + lead.length + before.length;
  if (chosen && after.startsWith("](")) text.setSelectionRange(from + inner.length + 2, from + inner.length + after.length - 1);
  else text.setSelectionRange(from, from + inner.length);
}

function startLines(text, mark) {
  const start = text.value.slice(0, text.selectionStart).lastIndexOf("\n") + 1;
  const lineEnd = text.value.indexOf("\n", text.selectionEnd);
  text.setSelectionRange(start, lineEnd < 0 ? text.value.length : lineEnd);
  const lines = text.value.slice(start, text.selectionEnd).split("\n");
  const haveIt = lines.every((line) => line.startsWith(mark));
  insert(text, lines.map((line) => (haveIt ? line.slice(mark.length) : mark + line)).join("\n"));
}

async function upload(text, file) {
  const place = text.closest(".writing");
  const note = place.querySelector("[role=status]");
  const body = new FormData();
  body.set("file", file);
  note.textContent = `Uploading ${file.name} …`;
  const answer = await fetch(place.dataset.upload, { method: "POST", body, headers: { "X-CSRFToken": csrfToken() } })
    .then((reply) => reply.json())
    .catch(() => ({ error: "The image was not uploaded. Try again, or reload the page." }));
  note.textContent = answer.error ?? "Now describe the image, for people who cannot see it.";
  if (answer.error) return;
  text.selectionStart = text.selectionEnd;
  wrap(text, ["![", `](${answer.reference})`, file.name.replace(/\.\w+$/, "").replace(/[^\p{L}\p{N}]+/gu, " ").trim()]);
}

function follow(text) {
  const page = text.closest(".writing").querySelector("iframe")?.contentDocument?.scrollingElement;
  const room = text.scrollHeight - text.clientHeight;
  if (page && room > 0) page.scrollTop = (text.scrollTop / room) * (page.scrollHeight - page.clientHeight);
}

function apply(text, tool) {
  if (text.readOnly) return;
  if (tool === "image") text.closest(".writing").querySelector("[type=file]").click();
  else if (WRAPS[tool]) wrap(text, WRAPS[tool]);
  else startLines(text, STARTS[tool]);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-writes]");
  if (button) apply(textOf(button), button.dataset.writes);
});

document.addEventListener("keydown", (event) => {
  const tool = { b: "bold", i: "italic", k: "link" }[event.key];
  if (!tool || !(event.ctrlKey || event.metaKey) || !event.target.matches(".writing textarea")) return;
  event.preventDefault();
  apply(event.target, tool);
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".writing [type=file]") || !target.files.length) return;
  upload(textOf(target), target.files[0]);
  target.value = "";
});

for (const [kind, holder] of [["paste", "clipboardData"], ["drop", "dataTransfer"]]) {
  document.addEventListener(kind, (event) => {
    const { files, types } = event[holder] ?? {};
    // A word processor puts a picture of the copied text beside the text itself.
    if (!files?.length || types.includes("text/plain") || !event.target.matches(".writing[data-upload] textarea")) return;
    event.preventDefault();
    upload(event.target, files[0]);
  });
}

for (const kind of ["scroll", "load"]) {
  document.addEventListener(kind, ({ target }) => target.matches?.(".writing :is(textarea, iframe)") && follow(textOf(target)), true);
}
