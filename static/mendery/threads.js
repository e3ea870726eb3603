// Sets each thread beside its passage, and opens the form for a new one on what is selected.
// The page is in a frame that runs no script of its own. This one reaches into it.
import { discardDraft } from "./drafts.js";
import { startPicking } from "./picking.js";

const GAP = 8;
const byId = (id) => document.getElementById(id);
const frameOf = () => document.querySelector(".reading iframe");
const marksOf = (id) => [...(frameOf()?.contentDocument?.querySelectorAll(`mark[data-thread="${id}"]`) ?? [])];
const isLoaded = ({ contentDocument: page }) => page?.readyState === "complete" && page.querySelector("main");
const squeezed = (text) => text.replace(/\s+/g, "");
const sizes = new ResizeObserver(() => requestAnimationFrame(layOut));
// It outlasts the elements, which every answer of the server replaces.
const view = { chosen: null, composerAt: 0, height: 0, scrolled: 0, tops: {} };

function wantedTop(card) {
  if (card.id === "composer") return card.open ? view.composerAt : -1;
  if ("notice" in card.dataset) return view.composerAt;
  const [mark] = marksOf(card.dataset.thread);
  if (mark && isLoaded(frameOf())) view.tops[card.id] = mark.getBoundingClientRect().top;
  return view.tops[card.id];
}

// Cards go down in order, each as near to its passage as the one before allows. The chosen one
// pushes those above it up instead.
function layOut() {
  const [frame, list] = [frameOf(), byId("threads")];
  if (!frame?.offsetParent) return;
  const beside = getComputedStyle(list).position === "relative";
  if (isLoaded(frame)) view.height = frame.contentDocument.documentElement.offsetHeight;
  frame.style.height = view.height && (beside || view.height < innerHeight * 0.6) ? `${view.height}px` : "";
  list.classList.toggle("placed", beside);
  let last = 0;
  const cards = [...list.children].map((card) => ({ card, top: (last = wantedTop(card) ?? (card.id === "composer" ? 0 : Math.max(last, 0))), size: card.offsetHeight + GAP }));
  cards.sort((a, b) => a.top - b.top);
  const chosen = cards.findIndex(({ card }) => card.id === view.chosen);
  for (let at = chosen - 1; at >= 0; at--) cards[at].top = Math.min(cards[at].top, cards[at + 1].top - cards[at].size);
  let floor = GAP;
  for (const { card, top, size } of cards) {
    card.style.top = `${Math.max(top, floor)}px`;
    floor = Math.max(top, floor) + size;
  }
  list.style.minHeight = beside ? `${floor}px` : "";
}

function choose(id) {
  view.chosen = id;
  for (const each of [document, frameOf()?.contentDocument].flatMap((root) => [...(root?.querySelectorAll("[data-thread]") ?? [])])) {
    each.classList.toggle("chosen", `thread-${each.dataset.thread}` === id);
  }
  layOut();
}

function show(card) {
  card.closest("details.fold")?.setAttribute("open", "");
  choose(card.id);
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

// Returns what is selected in one field of the page, and which occurrence of those words it is.
function selected() {
  const selection = frameOf()?.contentDocument?.getSelection();
  if (!selection?.rangeCount || selection.isCollapsed) return null;
  for (const field of frameOf().contentDocument.querySelectorAll("main > [data-field]")) {
    const [range, before] = [selection.getRangeAt(0).cloneRange(), new Range()];
    if (!range.intersectsNode(field)) continue;
    if (!field.contains(range.startContainer)) range.setStart(field, 0);
    if (!field.contains(range.endContainer)) range.setEnd(field, field.childNodes.length);
    const [quote, whole] = [range.toString().replace(/\s+/g, " ").trim(), squeezed(field.textContent)];
    if (!quote) continue;
    before.setStart(field, 0);
    before.setEnd(range.startContainer, range.startOffset);
    const start = squeezed(before.toString()).length;
    let occurrence = 0;
    for (let at = whole.indexOf(squeezed(quote)); at >= 0 && at <= start; at = whole.indexOf(squeezed(quote), at + 1)) occurrence++;
    return { field: field.dataset.field, quote, occurrence, box: range.getBoundingClientRect() };
  }
  return null;
}

function offerToComment() {
  const [button, found] = [byId("on-selection"), selected()];
  if (!button) return;
  button.hidden = !found;
  if (found) button.style.top = `${Math.min(found.box.bottom + 6, frameOf().offsetHeight - 36)}px`;
  if (found) button.style.left = `${Math.min(found.box.left, frameOf().offsetWidth - 110)}px`;
}

const isUnsent = (within) => [...within.querySelectorAll("[name=text], [name=replacement], [name=delete]:checked")].some(({ value, form }) => value.trim() && value !== form.elements.quote?.value);

function compose({ field, quote, occurrence = "", box }) {
  const { elements } = byId("new-thread");
  const isAnother = elements.quote.value !== quote || elements.occurrence.value !== String(occurrence);
  if (isAnother && isUnsent(byId("new-thread")) && !confirm("You have begun a comment on another passage. Discard it?")) return;
  if (isAnother && elements.quote.value) cancel();
  for (const [name, value] of Object.entries({ field, quote, occurrence })) elements[name].value = value;
  byId("composer").open = true;
  offerWording();
  view.composerAt = box?.top ?? 0;
  choose("composer");
  elements.text.dispatchEvent(new Event("input", { bubbles: true }));
  elements.text.focus({ preventScroll: true });
  byId("composer").scrollIntoView({ block: "nearest" });
  byId("on-selection")?.setAttribute("hidden", "");
}

function offerWording() {
  const { quote, replacement } = byId("new-thread").elements;
  if (byId("suggesting").open) replacement.value ||= quote.value;
  layOut();
  if (byId("composer").contains(document.activeElement)) byId("composer").scrollIntoView({ block: "nearest" });
}

function cancel() {
  const form = byId("new-thread");
  for (const input of form.querySelectorAll("textarea, [name=occurrence]")) input.value = "";
  form.elements.delete.checked = byId("composer").open = byId("suggesting").open = false;
  discardDraft(form);
  byId("pick")?.focus({ preventScroll: true });
}

function connect(frame) {
  const page = frame.contentDocument;
  if (!isLoaded(frame)) return;
  choose(view.chosen);
  // A button that had the focus has gone with the old list.
  if (byId(view.toShow) && document.activeElement === document.body) show(byId(view.toShow));
  view.toShow = null;
  if (page.isConnectedToThreads) return;
  page.isConnectedToThreads = true;
  page.addEventListener("selectionchange", offerToComment);
  page.addEventListener("click", (event) => {
    const [mark, link] = [event.target.closest("mark[data-thread]"), event.target.closest("a[href]")];
    // A link would take the frame away from the page, so it opens beside the console.
    if (link && !link.getAttribute("href").startsWith("#")) event.preventDefault();
    if (!page.getSelection().isCollapsed) return;
    if (mark) show(byId(`thread-${mark.dataset.thread}`));
    else if (event.defaultPrevented) open(link.href, "_blank", "noopener,noreferrer");
  });
  for (const link of page.links) link.draggable = false; // So that a selection can begin in one.
  sizes.observe(page.documentElement);
  if (!view.hasOpened) followTheAddress();
  view.hasOpened = true;
}

function followTheAddress() {
  const card = /^#thread-\d+$/.test(location.hash) && byId(location.hash.slice(1));
  if (card) show(card);
}

export function placeThreads() {
  const [list, frame] = [byId("threads"), frameOf()];
  if (!list || list.isPlaced) return;
  list.isPlaced = true;
  for (const button of document.querySelectorAll("#pick, #no-thread")) button.hidden = false;
  for (const input of list.querySelectorAll("#suggesting textarea")) if (input.value) byId("suggesting").open = true;
  if (list.dataset.chosen) view.chosen = view.toShow = `thread-${list.dataset.chosen}`;
  if (!frame) return;
  for (const card of list.children) sizes.observe(card);
  choose(view.chosen);
  list.parentElement.scrollTop = view.scrolled;
  if (frame.dataset.marks === list.dataset.marks) return connect(frame);
  frame.dataset.marks = list.dataset.marks;
  frame.contentWindow.location.reload();
}

document.addEventListener("load", ({ target }) => target === frameOf() && connect(target), true);
document.addEventListener("scroll", ({ target }) => target.matches?.(".reading") && (view.scrolled = target.scrollTop), true);
document.addEventListener("toggle", ({ target }) => (target.id === "suggesting" ? offerWording() : layOut()), true);
document.addEventListener("input", ({ target }) => target.matches("#thread-quote, #thread-field") && (target.form.elements.occurrence.value = ""));
addEventListener("hashchange", followTheAddress);
addEventListener("resize", layOut);

// Not while a button is being pressed: the card would move away from under the pointer.
document.addEventListener("focusin", ({ target }) => {
  const card = target.closest(".thread");
  if (card && !card.matches(":active")) choose(card.id);
});

document.addEventListener("click", (event) => {
  const { target } = event;
  const card = target.closest(".thread");
  if (card) choose(card.id);
  if (target.id === "no-thread") cancel();
  if (target.id === "on-selection" && selected()) compose(selected());
  if (target.id === "pick") startPicking(target, frameOf(), () => selected() && compose(selected()));
  if (target.dataset.commentsOn) compose({ field: target.dataset.commentsOn, quote: target.dataset.quote });
  if (!target.form?.matches("#review, .sampled") || target.type !== "submit" || !target.value) return;
  const leavesText = isUnsent(byId("threads")) || (target.value === "read" && byId("note")?.value.trim());
  const unapplied = ["approve", "confirm"].includes(target.value) && document.querySelector("[data-unapplied]")?.dataset.unapplied;
  const question = leavesText ? "You have typed a comment, and not added it. Go on without it?" : unapplied;
  if (question && !confirm(question)) event.preventDefault();
});

// After a decision the next review opens, with its buttons in the same places.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.matches("#review button, .sampled button, .thread button")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, true);
