// A second press would send a code or a link that the first has spent, and lose the first's answer.
const sent = new Set();

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-once]")) return;
  if (sent.has(event.target)) event.preventDefault();
  sent.add(event.target);
  // The person may have stopped the request.
  setTimeout(() => sent.delete(event.target), 5000);
});

addEventListener("pageshow", () => sent.clear());
