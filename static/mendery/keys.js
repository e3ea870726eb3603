// Keyboard shortcuts. Those of one key can be turned off, for people who dictate.

const off = document.getElementById("shortcuts-off");

function move(by) {
  const links = [...document.querySelectorAll(".row-link")];
  const next = links.indexOf(document.activeElement.closest("li")?.querySelector(".row-link")) + by;
  links[Math.max(0, Math.min(next, links.length - 1))]?.focus();
}

const ONE_KEY = {
  j: () => move(1),
  k: () => move(-1),
  x: () => document.activeElement.closest(".row")?.querySelector("[type=checkbox]")?.click(),
  c: () => document.querySelector('[data-key="c"]')?.click(),
  "/": () => document.getElementById("search")?.select(),
  "?": () => document.getElementById("shortcuts").showModal(),
};

if (off) {
  off.checked = localStorage.getItem("shortcuts") === "off";
  off.addEventListener("change", () => localStorage.setItem("shortcuts", off.checked ? "off" : "on"));

  document.addEventListener("keydown", (event) => {
    const chord = event.ctrlKey || event.metaKey;
    if (chord && event.key === "Enter") {
      event.preventDefault();
      document.getElementById("main-button")?.click();
      return;
    }
    const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (chord || event.altKey || typing || off.checked || !Object.hasOwn(ONE_KEY, event.key)) return;
    event.preventDefault();
    ONE_KEY[event.key]();
  });
}
