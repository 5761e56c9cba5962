// Runs in every frame. Reports input that is aimed at a game's canvas, however the test sent it,
// a lost WebGL context, and a password that was typed or submitted. For the control, it also keeps
// input from the game. It runs after the kit's canvases.js.
(deadFrom) => {
  const report = (...what) => window.__nightloop?.(...what).catch(() => {});
  const listen = (type, handler) =>
    addEventListener(type, (event) => handler(event.composedPath()[0], event), {
      capture: true,
      passive: false,
    });

  let named = null; // the canvas that `game` uses, which may be small
  const isGame = (element) =>
    element &&
    (element === named ||
      element.clientWidth * element.clientHeight > 0.05 * innerWidth * innerHeight) &&
    element.checkVisibility({ visibilityProperty: true });
  const drawn = window.__nightloopCanvases;
  const games = () => [named, ...document.querySelectorAll("canvas"), ...drawn.all()].filter(isGame);

  // Engines make and drop small contexts to learn what the browser can do.
  drawn.onContext = (canvas) =>
    canvas.addEventListener("webglcontextlost", () => isGame(canvas) && report("context lost"));

  // By position, because a game may take its input on any element that lies over the canvas.
  const place = (target, event) => {
    const point = event.changedTouches?.[0] ?? event;
    for (const canvas of games()) {
      const control = target.closest?.(
        "button, a[href], form, dialog, input, select, textarea, label, summary, " +
          "[role=button], [role=link], [role=dialog], [role=alertdialog]",
      );
      if (control && !control.contains(canvas)) continue;
      // Offsets are in the canvas's own directions, however it is turned.
      if (target === canvas && "offsetX" in event && !window.__nightloopScreenAxes) {
        const [x, y] = [event.offsetX + canvas.clientLeft, event.offsetY + canvas.clientTop];
        return [x / canvas.offsetWidth, y / canvas.offsetHeight];
      }
      const box = canvas.getBoundingClientRect();
      const at = [(point.clientX - box.x) / box.width, (point.clientY - box.y) / box.height];
      if (at.every((share) => share >= 0 && share <= 1)) return at;
    }
    return null;
  };
  const isTyping = (target) =>
    !(target instanceof HTMLCanvasElement) &&
    target.closest?.("input, textarea, select, [contenteditable]");

  // Inputs that the game still gets. The harness corrects it, since no frame sees them all.
  let live = deadFrom ? deadFrom - 1 : Infinity;
  let dead = false;
  const begins = () => (dead ||= live-- <= 0);
  window.__nightloopLive = (count, isDead, canvas) => {
    [live, named] = [count, canvas ?? named];
    dead ||= isDead;
  };
  if (deadFrom > 0) report("live")?.then((state) => state && window.__nightloopLive(...state));

  listen("pointerdown", (target, event) => {
    const at = place(target, event);
    if (!at) return;
    begins();
    report(target instanceof HTMLCanvasElement ? "pointer" : "press over the canvas", ...at);
  });
  listen("keydown", (target, event) => {
    if (event.repeat || isTyping(target) || !games().length) return;
    begins();
    report("key");
  });
  listen("input", (target) => {
    if (target.type === "password" && target.value) report("password", target.value);
  });
  listen("submit", (form) => {
    if (form.querySelector?.("input[type=password]")?.value) report("sign-in");
  });
  if (!deadFrom) return;

  const swallow = (types, isAimed) => {
    for (const type of types.split(" ")) {
      listen(type, (target, event) => {
        if (dead && isAimed(target, event)) event.stopImmediatePropagation();
      });
    }
  };
  // The game would have kept Space and the arrows from scrolling the page.
  listen("keydown", (target, event) => {
    if (dead && target.matches?.("canvas, body")) event.preventDefault();
  });
  swallow("keydown keyup keypress", (target) => !isTyping(target));
  swallow("pointerdown pointerup pointermove pointerrawupdate pointerover pointerenter", place);
  swallow("mousedown mouseup mousemove mouseover mouseenter wheel mousewheel", place);
  swallow("click dblclick auxclick contextmenu touchstart touchmove touchend", place);
}
