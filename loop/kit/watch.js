// Runs in every frame. Reports input that is aimed at the game, however the test sent it, a lost
// WebGL context, and a password that was typed or submitted. For the control and a mutant, it also
// keeps input from the game. It runs after the kit's canvases.js.
({ deadFrom, selector, countsControls }, candidates) => {
  if (window.__nightloopInputs) return;
  // The blank page with which a new tab begins has no line to the harness yet.
  const report = (...what) => new Promise((done) => done(window.__nightloop(...what))).catch(() => {});
  const drawn = window.__nightloopCanvases;
  const listen = (types, handler) => {
    for (const type of types.split(" ")) drawn.listen(type, (event) => handler(event.composedPath()[0], event));
  };

  let used = null; // the element that `game` uses
  const selected = () => {
    try {
      return selector ? [...document.querySelectorAll(selector)] : [];
    } catch {
      return []; // it is one of Playwright's own selectors
    }
  };
  const games = () => {
    const least = 0.05 * innerWidth * innerHeight;
    const canvases = [...document.querySelectorAll("canvas"), ...drawn.all()];
    const named = candidates([used ?? [], selected()].flat(), true, least).filter(({ why }) => !why);
    const others = candidates(canvases, false, least).filter(({ why }) => !why);
    return [...named, ...others.filter(({ area }, index) => area > least || !(index || selector))];
  };

  // Engines make and drop small contexts to learn what the browser can do.
  const isGame = (canvas) => games().some(({ element }) => drawn.within(element) === canvas);
  drawn.onContext = (canvas) =>
    canvas.addEventListener("webglcontextlost", () => isGame(canvas) && report("context lost"));

  // The HTML around an event's target, short of what also holds the game.
  const around = (event) => {
    const canvases = games().map(({ element }) => drawn.within(element));
    return event.composedPath().filter((e) => e instanceof Element && !canvases.some((canvas) => drawn.holds(e, canvas)));
  };
  const FIELD = "textarea, select, [contenteditable], input:not([type=button], [type=submit], [type=image], [type=checkbox], [type=radio], [type=range])";
  const isField = (target) => !(target instanceof HTMLCanvasElement) && target.closest?.(FIELD);
  const CONTROL = "button, a[href], form, dialog, input, label, summary, [role=button], [role=link], [role=dialog], [role=alertdialog]";
  // A way off the page, a sign-in or a notice about cookies. Any other HTML may be the game's.
  const isTheSites = (event) =>
    [...document.querySelectorAll("input[type=password]")].some((field) => field.value && field.checkVisibility()) ||
    around(event).some(
      (e) =>
        e.matches("nav, [role=navigation], a[href]:not([href^='#'], [href^='javascript:'], [href=''])") ||
        [...e.querySelectorAll("input[type=password], input[type=email]")].some((field) => field.checkVisibility()) ||
        /consent|cookies|cookie.?(banner|notice|policy|bar)/i.test(`${e.id} ${e.className} ${e.innerText?.length < 600 ? e.innerText : ""}`),
    );

  // By position, because a game may take its input on any element that lies over the canvas.
  const place = (target, event) => {
    const point = event.changedTouches?.[0] ?? event;
    for (const { element, box } of games()) {
      // Offsets are in the canvas's own directions, however it is turned.
      if (target === element && element.localName === "canvas" && "offsetX" in event && !window.__nightloopScreenAxes) {
        const [x, y] = [event.offsetX + element.clientLeft, event.offsetY + element.clientTop];
        return [x / element.offsetWidth, y / element.offsetHeight];
      }
      const at = [(point.clientX - box.x) / box.width, (point.clientY - box.y) / box.height];
      if (at.every((share) => share >= 0 && share <= 1)) return at;
    }
    return null;
  };
  // What a pointer's event is to the game, as it is reported, or null.
  const pointed = (target, event) => {
    if (!games().length || isField(target)) return null;
    const at = place(target, event);
    if (at && target instanceof HTMLCanvasElement) return ["pointer", ...at];
    if (isTheSites(event)) return null;
    if (at && !around(event).some((e) => e.matches(CONTROL))) return ["press over the canvas", ...at];
    return countsControls ? ["press on an HTML control"] : null;
  };
  const isKeyed = (target, event) =>
    target instanceof Element && (isField(target) || target.closest(CONTROL)) && event.key === "Enter"
      ? !isTheSites(event) && (countsControls || !isField(target))
      : !isField(target);

  // The number of the latest input. The harness corrects it, since no frame sees them all.
  let isSending = false; // all that comes now is one input of `game`
  const inputs = (window.__nightloopInputs = {
    count: 0,
    ignored: -1, // the number of one input that a mutant keeps from the game
    tell(count, sending, element) {
      [inputs.count, isSending, used] = [Math.max(count, inputs.count), sending, element ?? used];
    },
    ask: () => report("count").then((count) => inputs.tell(count ?? 0, isSending)),
  });
  if (deadFrom) inputs.ask();
  const began = (what) => {
    if (!what || isSending) return;
    inputs.count += 1;
    report(...what);
  };

  listen("pointerdown", (target, event) => began(pointed(target, event)));
  listen("keydown", (target, event) =>
    began(!event.repeat && games().length && isKeyed(target, event) && [isField(target) ? "Enter in a field" : "key"]),
  );
  let lastTurn = -Infinity; // turns that follow each other closely are one input
  listen("wheel", (target, event) => {
    const isNew = event.timeStamp - lastTurn > 100;
    lastTurn = event.timeStamp;
    began(isNew && countsControls && place(target, event) && ["wheel"]);
  });
  listen("input", (target) => {
    if (target.type === "password" && target.value) report("password", target.value);
  });
  listen("submit", (form) => {
    if (form.querySelector?.("input[type=password]")?.value) report("sign-in");
  });

  // What an event would have done is stopped too: a key would scroll the page, or press a button.
  const swallow = (types, isAimed) =>
    listen(types, (target, event) => {
      const isDead = (deadFrom && inputs.count >= deadFrom) || inputs.count === inputs.ignored;
      if (!isDead || !(isSending || isAimed(target, event))) return;
      event.stopImmediatePropagation();
      if (event.key !== "Tab") event.preventDefault();
    });
  swallow("keydown keyup keypress", isKeyed);
  swallow("pointerdown pointerup pointermove pointerrawupdate pointerover pointerenter", pointed);
  swallow("mousedown mouseup mousemove mouseover mouseenter wheel mousewheel", pointed);
  swallow("click dblclick auxclick contextmenu touchstart touchmove touchend", pointed);
}
