// Where an element lies in its own frame's viewport, and which part of that viewport shows it.
(element, named) => {
  const TOP = [document.documentElement, document.body];
  const parentOf = (e) => e.assignedSlot ?? e.parentElement ?? e.getRootNode().host;
  const view = visualViewport;
  const window = [view.offsetLeft, view.offsetTop];
  window.push(window[0] + view.width, window[1] + view.height);

  const ownAxes = !globalThis.__nightloopScreenAxes;
  let turn = new DOMMatrix();
  for (let e = element; e; e = parentOf(e)) {
    const style = getComputedStyle(e);
    const steps = [
      /^\S+deg$/.test(style.rotate) ? `rotate(${style.rotate})` : "",
      style.scale === "none" ? "" : `scale(${style.scale.split(" ").slice(0, 2)})`,
      style.transform === "none" ? "" : style.transform,
    ];
    if (ownAxes) turn = new DOMMatrix(steps.join(" ").trim() || "none").multiply(turn);
    if (e !== element && !TOP.includes(e) && /auto|scroll/.test(style.overflow)) {
      const { left, top, right, bottom } = e.getBoundingClientRect();
      [left, top].forEach((edge, side) => (window[side] = Math.max(window[side], edge)));
      [right, bottom].forEach((edge, side) => (window[side + 2] = Math.min(window[side + 2], edge)));
    }
  }

  // The matrices give the direction of each side. The box gives their length, whatever the zoom.
  const isWindow = element === document.documentElement;
  const box = isWindow ? new DOMRect(view.offsetLeft, view.offsetTop, view.width, view.height) : element.getBoundingClientRect();
  const size = isWindow ? [box.width, box.height] : [element.offsetWidth || box.width, element.offsetHeight || box.height];
  const [a, b, c, d] = [turn.a * size[0], turn.b * size[0], turn.c * size[1], turn.d * size[1]];
  const x = box.width / (Math.abs(a) + Math.abs(c) || 1);
  const y = box.height / (Math.abs(b) + Math.abs(d) || 1);
  const style = getComputedStyle(element);
  return {
    matrix: [
      [a * x, c * x, box.x + box.width / 2 - ((a + c) * x) / 2],
      [b * y, d * y, box.y + box.height / 2 - ((b + d) * y) / 2],
      [0, 0, 1],
    ],
    window,
    size,
    inset: [
      element.clientLeft + parseFloat(style.paddingLeft),
      element.clientTop + parseFloat(style.paddingTop),
    ],
    origin: [view.offsetLeft, view.offsetTop],
    span: innerWidth - view.width < 25 ? innerWidth : view.width, // with a scroll bar, if any
    visible: element.checkVisibility({ visibilityProperty: true, opacityProperty: !named }),
  };
}
