// A frame's canvases, or else the elements that are `named`, the likeliest to be the game first.
// Each comes with `why` it cannot be the game, or "". One below `least` square pixels is small.
(all, named, least) => {
  const boxOf = (e) => (e === document.documentElement ? new DOMRect(0, 0, innerWidth, innerHeight) : e.getBoundingClientRect());
  const notes = window.__nightloopCanvases;
  const outOfSight = (element, box) => {
    if (!element.checkVisibility({ visibilityProperty: true })) return "is hidden";
    if (!named && !element.checkVisibility({ opacityProperty: true })) return "is transparent";
    if (!(box.width * box.height)) return "has no size";
    if (box.right + scrollX <= 0 && document.dir !== "rtl") return "lies off the page";
    if (element === document.documentElement && notes?.within(element) === element) return "holds no canvas";
    return "";
  };
  const found = [...new Set(all)].map((element) => {
    const box = boxOf(element);
    return { element, box, area: box.width * box.height, why: outOfSight(element, box) };
  });
  const hasCanvas = ({ element }) => (notes?.within(element) ?? element).localName === "canvas";
  found.sort((a, b) => hasCanvas(b) - hasCanvas(a) || b.area - a.area);

  // Most small canvases are logos, charts and thumbnails, so one must stand alone to be a game.
  const shown = () => found.filter(({ why }) => !why);
  if (named || shown().some(({ area }) => area > least)) return found;
  const signsIn = [...document.querySelectorAll("input[type=password]")].some((e) => e.checkVisibility());
  for (const one of shown()) {
    if (notes && !notes.facts(one.element)?.context) one.why = "is small, and has not been drawn on";
    else if (one.element.closest("a[href], button, header, nav, footer")) one.why = "is small, and part of a link, button, header, menu or footer";
    else if (signsIn) one.why = "is small, and on a sign-in page";
  }
  const [first, ...rest] = shown();
  const isApart = ({ box }) =>
    box.left >= first.box.right || box.right <= first.box.left || box.top >= first.box.bottom || box.bottom <= first.box.top;
  if (rest.some(isApart)) for (const one of shown()) one.why = "is one of several small ones";
  return found;
}
