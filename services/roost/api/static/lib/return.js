// Back leads to the link by which the reader left, once the page has loaded again.

const LOOK_MS = 100;

export function rememberDepartures(main) {
  main.addEventListener("click", ({ target }) => {
    const left = target.closest("a")?.getAttribute("href");
    if (left) history.replaceState({ left }, "");
  });
}

export function returnToDeparture(main, signal) {
  const left = history.state?.left;
  if (!left) return;
  const timer = setInterval(() => {
    if (!signal.aborted && main.querySelector("[aria-busy]")) return;
    clearInterval(timer);
    // A reader who has scrolled or moved on is left alone.
    if (signal.aborted || document.activeElement !== main) return;
    [...main.querySelectorAll("a")].find((link) => link.getAttribute("href") === left)?.focus();
  }, LOOK_MS);
  addEventListener("wheel", () => clearInterval(timer), { signal, passive: true });
  addEventListener("touchmove", () => clearInterval(timer), { signal, passive: true });
}
