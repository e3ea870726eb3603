// Keeps the count of unread notifications fresh while the tab is in sight.

const EVERY_MS = 15_000;
const bell = document.getElementById("bell");

async function count() {
  if (document.hidden) return;
  const { unread } = await fetch(bell.dataset.countedAt).then((reply) => reply.json()).catch(() => ({}));
  if (unread === undefined) return;
  document.getElementById("unread").textContent = unread;
  bell.querySelector(".pill").hidden = !unread;
}

if (bell) {
  setInterval(count, EVERY_MS);
  document.addEventListener("visibilitychange", count);
}
