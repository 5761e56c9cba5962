// What keeps a game from starting, within one frame. `tools` is what dock.js returns.
(tools) => {
  const { under, holds, parentOf, isShown, isControl, name } = tools;
  const LOADER_NAME = /(^|[^a-z])(pre)?load(er|ing)/i;
  const INVITATION = /\b(tap|touch|click|press|swipe|start|play|continue)\b/i;
  const INPUT = ["click", "mousedown", "pointerdown", "touchstart", "touchend", "keydown"];
  const wordsOf = (e) => (e.innerText ?? e.textContent).replace(/\s+/g, " ").trim();
  const shownIn = (e) => [e, ...under(e)].filter(isShown);
  const offersAWayOn = (e) => {
    const controls = shownIn(e).filter(isControl);
    return controls.length ? !controls.every(tools.isDisabled) : INVITATION.test(wordsOf(e));
  };

  const paints = (e) => {
    const style = getComputedStyle(e);
    const isFilled = style.backgroundImage !== "none" || style.backgroundColor !== "rgba(0, 0, 0, 0)";
    return isFilled || parseFloat(style.borderTopWidth) > 0 || e.matches("img, svg, progress");
  };
  const isNamedALoader = (e) =>
    (LOADER_NAME.test(`${e.id} ${e.getAttribute("class")}`) || e.ariaBusy === "true") &&
    !/\p{L}/u.test(wordsOf(e)) && shownIn(e).some(paints) && !offersAWayOn(e);

  // One in a corner, or beside the board, is a widget's. One behind the board has been outlived.
  const isInFront = (e, board) => {
    const { x, y, width, height } = e.getBoundingClientRect();
    const [across, down] = [x + width / 2, y + height / 2];
    const area = board?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
    if (down < area.top || down > area.bottom) return false;
    if (!board) return true;
    if (holds(e, board) || Math.abs(across - area.x - area.width / 2) > area.width / 5) return false;
    return holds(board, e) || tools.ghosts(board, [[across, down]]).some((over) => holds(over, e));
  };

  return {
    loader(board, pattern) {
      const says = (e) => !e.querySelector("div, p") && new RegExp(pattern, "i").test(wordsOf(e));
      const signs = under(document.documentElement).filter((e) => isShown(e) && (says(e) || isNamedALoader(e)));
      const sign = signs.find((e) => isInFront(e, board));
      return sign ? name(sign) : "";
    },

    // There is no seeing what a canvas, a frame or a video offers.
    isDeadEnd: (covers) =>
      !covers.some((e) => offersAWayOn(e) || shownIn(e).some((each) => each.matches("canvas, iframe, video"))),

    // How many controls the page has, if all are disabled and the board takes no input either.
    disabledControls(board) {
      const path = [board];
      while (parentOf(path.at(-1))) path.push(parentOf(path.at(-1)));
      if ([...path, document, window].some((e) => __nightloopPlaytest.listensTo(e, INPUT))) return 0;
      const controls = tools.controls(document.body).filter((e) => !tools.isLink(e));
      return controls.every(tools.isDisabled) ? controls.length : 0;
    },
  };
}
