// Gives the game's frame the keyboard. Within it, the focus stays where the game or the test put
// it, unless a click left it on a button, or it is in a field and the key is not `isText`.
(element, { isText, isForced }) => {
  const notes = window.__nightloopCanvases;
  window.focus();
  let active = document.activeElement;
  while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
  const isStray = () => {
    if (!active || active.matches("body, iframe")) return true;
    if (active.autofocus || notes?.wasFocused(active)) return false;
    if (active.matches("button, a, summary, [role=button], input[type=button]")) return notes?.wasPressed(active);
    return active.matches("input, textarea, select") && !isText;
  };
  if (!isForced && !isStray()) return;

  // Of several layers, the one that asks for keys.
  const canvas = notes?.within(element) ?? element;
  const { x, y, width, height } = canvas.getBoundingClientRect();
  const layers = canvas.getRootNode().elementsFromPoint(x + width / 2, y + height / 2);
  const target = layers.find((e) => e.matches("canvas[tabindex]")) ?? canvas;
  if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
  target.focus({ preventScroll: true, focusVisible: false });
}
