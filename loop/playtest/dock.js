// Hit tests within one frame. Returns the functions that dock.py and start.js call.
() => {
  const CONTROL =
    "button, a[href], input, select, textarea, summary, label, [onclick], [tabindex], [role=button]";
  const TOUCH = ["touchstart", "touchend", "pointerdown", "pointerup"];
  const CLICK = ["click", "mousedown", "mouseup"];
  const { listensTo } = __nightloopPlaytest;
  const parentOf = (e) => e.assignedSlot ?? e.parentElement ?? e.getRootNode().host;
  const holds = (outer, e) => Boolean(e) && (e === outer || holds(outer, parentOf(e)));
  const under = (e) =>
    [...e.children, ...(e.shadowRoot?.children ?? [])].flatMap((child) => [child, ...under(child)]);

  const name = (e) => {
    const classes = [...e.classList].slice(0, 2).map((each) => `.${each}`);
    const words = (e.innerText || e.ariaLabel || "").replace(/\s+/g, " ").trim().slice(0, 40);
    const says = words && !e.matches("html, body") ? ` "${words}"` : "";
    return e.localName + (e.id ? `#${e.id}` : classes.join("")) + says;
  };

  // All that a tap would meet at a point, from the top down.
  const stack = (x, y, root = document) =>
    root
      .elementsFromPoint(x, y)
      .filter((e) => e.getRootNode() === root)
      .flatMap((e) => [...(e.shadowRoot ? stack(x, y, e.shadowRoot) : []), e]);

  // The whole of a banner, and not the word in it that was hit.
  const whole = (e, control) => {
    const parent = parentOf(e);
    return !parent || holds(parent, control) ? e : whole(parent, control);
  };

  // A row that scrolls, or a drawer that is shut, has controls out of sight by design.
  const scrolledAway = (control, dock) => {
    const box = control.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    for (let e = parentOf(control); holds(dock, e); e = parentOf(e)) {
      const { left, top, right, bottom } = e.getBoundingClientRect();
      const outside = x < left || x > right || y < top || y > bottom;
      const hides = top === bottom || left === right ? /auto|scroll|hidden|clip/ : /auto|scroll/;
      if (outside && hides.test(getComputedStyle(e).overflow)) return true;
    }
    return false;
  };

  const isControl = (e) => {
    const points = (each) => getComputedStyle(each).cursor === "pointer";
    return e.matches(CONTROL) || listensTo(e, [...TOUCH, ...CLICK]) || (points(e) && !points(parentOf(e)));
  };

  const isShown = (e) => {
    const { width, height } = e.getBoundingClientRect();
    // One of a pixel is there for screen readers alone.
    return Math.min(width, height) > 2 && e.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  };

  return {
    name,
    parentOf,
    holds,
    under,
    isControl,
    isShown,

    controls(dock) {
      if (dock.matches("button, a[href], canvas")) return [dock].filter(isShown);
      const takesTaps = (e) => isShown(e) && getComputedStyle(e).pointerEvents !== "none";
      const marked = under(dock).filter(isControl);
      // A dock that listens for its children is one control, unless it is only a frame for them.
      if (!marked.length && takesTaps(dock)) return [dock];
      const every = marked.length ? marked : under(dock).filter(takesTaps);
      const found = every.filter((e) => isShown(e) && !scrolledAway(e, dock));
      return found.filter((e) => !found.some((other) => other !== e && holds(e, other)));
    },

    // Whether only a click can work it. A canvas is often worked by listeners on the window.
    needsClick(control, dock) {
      const path = [control];
      while (path.at(-1) !== dock && parentOf(path.at(-1))) path.push(parentOf(path.at(-1)));
      const any = (types) => path.some((e) => listensTo(e, types));
      return control.localName !== "canvas" && any(CLICK) && !any(TOUCH);
    },

    isLink: (e) => e.matches("a[href]:not([href^='#'], [href^='javascript:'])"),

    isDisabled: (e) => e.matches(":disabled, .disabled, [aria-disabled=true], [aria-disabled=true] *"),

    // For each point, what would take a tap that is meant for the control; the centre is first.
    takers(control, points, excused) {
      const loose = this.isDisabled(control);
      return points.map(([x, y], index) => {
        const met = stack(x, y);
        const top = met[0];
        const label = top?.closest("label")?.control ?? null;
        if (!top || holds(control, top) || label === control) return "";
        // A see-through field over its own picture is how a select gets a style.
        if (top.matches("select, input") && holds(parentOf(control), top)) return "";
        const cover = whole(top, control);
        if (excused && !holds(cover, control) && holds(cover, excused)) return "";
        // Away from its centre, a point may simply miss a round control.
        const isOver = met.some((e) => holds(control, e));
        if (!isOver && (index || loose)) return "";
        return isOver ? name(cover) : `${name(cover)}, since the control takes no pointer events`;
      });
    },

    // What lies over the control and lets taps through.
    ghosts(control, points) {
      if (!control.isConnected) return [];
      const sheet = new CSSStyleSheet();
      sheet.replaceSync("@layer nightloop { * { pointer-events: auto !important } }");
      const own = [...document.adoptedStyleSheets];
      document.adoptedStyleSheets = [...own, sheet];
      const over = points.flatMap(([x, y]) => {
        const met = stack(x, y);
        return met.slice(0, Math.max(0, met.findIndex((e) => holds(control, e))));
      });
      document.adoptedStyleSheets = own;
      return [...new Set(over.filter((e) => !holds(e, control)).map((e) => whole(e, control)))];
    },
  };
}
