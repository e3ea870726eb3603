// Selects a passage of the page in a frame by keyboard. The focus stays on the button.

// Returns the page's words, each as a range and with the number of its sentence.
function wordsOf(page) {
  const words = [];
  let sentence = 0;
  for (const field of page.querySelectorAll("main > [data-field]")) {
    const texts = page.createTreeWalker(field, NodeFilter.SHOW_TEXT);
    const cells = []; // For each character of the field, its node and its offset there.
    while (texts.nextNode()) for (let at = 0; at < texts.currentNode.length; at++) cells.push([texts.currentNode, at]);
    const blockOf = ([node]) => node.parentElement.closest("p, li, td, th, h1, h2, h3, h4, h5, h6, pre, div");
    const text = field.textContent.replace(/\s/g, (space, at) => (at && blockOf(cells[at]) !== blockOf(cells[at - 1]) ? "\n" : " "));
    for (const { segment, index } of new Intl.Segmenter(undefined, { granularity: "sentence" }).segment(text)) {
      for (const found of segment.matchAll(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu)) {
        const [node, offset] = cells[index + found.index + found[0].length - 1];
        words.push({ start: cells[index + found.index], end: [node, offset + 1], sentence });
      }
      sentence++;
    }
  }
  return words;
}

export function startPicking(button, frame, done) {
  const page = frame.contentDocument;
  const words = page ? wordsOf(page) : [];
  if (!words.length || button.dataset.picking) return;
  const [help, scroller, ended] = [document.getElementById("pick-help"), frame.closest(".reading"), new AbortController()];
  const usualHelp = help.textContent;
  const clamped = (at) => Math.max(0, Math.min(at, words.length - 1));
  const firstOf = (at) => words.findIndex((word) => word.sentence === words[clamped(at)].sentence);
  const lastOf = (at) => words.findLastIndex((word) => word.sentence === words[clamped(at)].sentence);
  const boxOf = ({ start, end }) => {
    const range = page.createRange();
    range.setStart(...start);
    range.setEnd(...end);
    return range.getBoundingClientRect();
  };
  let [from, to] = [0, 0];

  function select(first, last) {
    [from, to] = [clamped(first), clamped(Math.max(first, last))];
    page.getSelection().setBaseAndExtent(...words[from].start, ...words[to].end);
    document.getElementById("picked").textContent = page.getSelection().getRangeAt(0).toString();
    const within = frame.offsetHeight < page.documentElement.offsetHeight ? page.scrollingElement : scroller;
    const top = boxOf(words[to]).top + page.scrollingElement.scrollTop;
    if (top < within.scrollTop + 40 || top > within.scrollTop + within.clientHeight - 80) within.scrollTop = top - within.clientHeight / 2;
    button.focus({ preventScroll: true });
  }

  function stop() {
    ended.abort();
    help.textContent = usualHelp;
    delete button.dataset.picking;
  }

  const keys = {
    ArrowRight: (more) => (more ? select(from, to + 1) : select(from + 1, from + 1)),
    ArrowLeft: (less) => (less ? select(from, to - 1) : select(from - (from === to), from - (from === to))),
    ArrowDown: (more) => select(more ? from : firstOf(lastOf(to) + 1), lastOf(more ? to + 1 : lastOf(to) + 1)),
    ArrowUp: (less) => select(less ? from : firstOf(firstOf(from) - 1), less ? firstOf(to) - 1 : lastOf(firstOf(from) - 1)),
    Enter: () => (stop(), done()),
    Escape: () => (stop(), page.getSelection().removeAllRanges()),
  };
  button.dataset.picking = "yes";
  help.textContent = help.dataset.picking;
  button.parentElement.scrollIntoView({ block: "start" });
  const inSight = Math.max(words.findIndex((word) => boxOf(word).top >= scroller.scrollTop), 0);
  select(firstOf(inSight), lastOf(inSight));
  button.addEventListener("keydown", (event) => {
    if (event.key === "Tab") stop();
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key](event.shiftKey);
  }, { signal: ended.signal });
  document.addEventListener("pointerdown", stop, { signal: ended.signal });
}
