// The only way in which elements are made. A string child is always a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  replace(element, children);
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function replace(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...shown);
}

/**
 * Like `replace`, but a reader keeps their place: the scrolling, and the focus. That goes to the
 * control with the same `data-key` or address, or else to `element`, from where Tab goes on.
 */
export function redraw(element, ...children) {
  const keyOf = (control) => control.dataset.key ?? control.getAttribute("href");
  const focused = element.contains(document.activeElement) && document.activeElement;
  const { scrollLeft = 0, scrollTop = 0 } = element.querySelector(".scroll") ?? {};
  replace(element, children);
  if (scrollLeft || scrollTop) element.querySelector(".scroll")?.scrollTo(scrollLeft, scrollTop);
  if (!focused) return;
  const controls = [...element.querySelectorAll("a, [data-key]")];
  const heir = focused.isConnected ? focused : controls.find((c) => keyOf(c) === keyOf(focused));
  if (!heir) element.tabIndex = -1;
  (heir ?? element).focus({ preventScroll: true });
  if (heir?.type === "search") heir.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

/** A box that calls `draw(width)` when its width changes, and on `repaint()`. */
export function drawing(signal, draw) {
  const element = h("div", { class: "drawing" });
  let width = 0;
  const repaint = () => width && replace(element, draw(width));
  const observer = new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(repaint);
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return { element, repaint };
}
