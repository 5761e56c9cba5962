// Runs in every frame before the page's own scripts. It notes each canvas that is drawn on, since
// no query reaches into a closed shadow root, and when it is drawn on, which is the game's pace.
// It also notes who moved the keyboard's focus, and whether a canvas has been played.
(() => {
  if (window.__nightloopCanvases) return;
  const facts = new WeakMap();
  const all = [];
  const factsOf = (canvas) => {
    if (!facts.has(canvas)) {
      facts.set(canvas, { context: "", refused: "", paints: [], count: 0 });
      all.push(new WeakRef(canvas));
    }
    return facts.get(canvas);
  };
  const after = (prototype, name, note) => {
    const original = prototype?.[name];
    if (!original) return;
    prototype[name] = function (...options) {
      const result = original.apply(this, options);
      note(this, result, options);
      return result;
    };
  };

  after(HTMLCanvasElement.prototype, "transferControlToOffscreen", (canvas) => {
    factsOf(canvas).context = "offscreen";
  });
  after(HTMLCanvasElement.prototype, "getContext", (canvas, context, [kind]) => {
    const known = factsOf(canvas);
    if (known.context) return;
    known[context ? "context" : "refused"] = String(kind);
    if (context) window.__nightloopCanvases.onContext?.(canvas);
  });

  // All the calls of one task are one frame.
  const painting = new Set();
  const painted = ({ canvas }) => {
    if (painting.has(canvas)) return;
    if (!painting.size) queueMicrotask(() => painting.clear());
    painting.add(canvas);
    const known = facts.get(canvas);
    if (!known) return;
    known.count += 1;
    if (known.paints.push(performance.now()) > 5) known.paints.shift();
  };
  for (const name of ["clearRect", "fillRect", "drawImage", "putImageData"]) {
    after(CanvasRenderingContext2D.prototype, name, painted);
  }
  for (const name of ["clear", "drawArrays", "drawElements"]) {
    after(window.WebGLRenderingContext?.prototype, name, painted);
    after(window.WebGL2RenderingContext?.prototype, name, painted);
  }

  // A lobby that writes its game into a new window, with document.write, erases every listener.
  const listeners = [];
  const attach = ([type, handler]) => addEventListener(type, handler, { capture: true, passive: false });
  const listen = (...listener) => (listeners.push(listener), attach(listener));
  for (const name of ["open", "write", "writeln"]) after(Document.prototype, name, () => listeners.forEach(attach));

  let focused; // by the page's own script
  let pressed = [];
  after(HTMLElement.prototype, "focus", (element) => (focused = element));
  listen("pointerdown", (event) => (pressed = event.composedPath()));
  let wasPlayed = false;
  for (const type of ["pointerdown", "keydown"]) {
    listen(type, (event) => (wasPlayed ||= event.composedPath()[0] instanceof HTMLCanvasElement));
  }

  const connected = () => all.map((ref) => ref.deref()).filter((canvas) => canvas?.isConnected);
  const holds = (outer, inner) => !!inner && (outer.contains(inner) || holds(outer, inner.getRootNode().host));
  const area = (canvas) => canvas.clientWidth * canvas.clientHeight;
  // Equal for as long as no canvas or frame has come, gone or moved.
  const names = new WeakMap();
  const [birth] = crypto.getRandomValues(new Uint32Array(1));
  let lastName = 0;
  const nameOf = (thing) => names.get(thing) ?? names.set(thing, ++lastName).get(thing);
  const layout = () => {
    const { offsetLeft, offsetTop, width, height } = visualViewport;
    const places = [...document.querySelectorAll("canvas, iframe, frame"), ...connected()].map((e) => [
      nameOf(e),
      e.getBoundingClientRect(),
      getComputedStyle(e).transform,
      e.checkVisibility({ visibilityProperty: true, opacityProperty: true }),
    ]);
    return JSON.stringify([birth, offsetLeft, offsetTop, width, height, places]);
  };

  window.__nightloopCanvases = {
    layout,
    facts: (canvas) => facts.get(canvas),
    all: connected,
    // The largest canvas that shows in an element, or else that element.
    within: (element) =>
      connected().filter((c) => area(c) && holds(element, c)).sort((a, b) => area(b) - area(a))[0] ?? element,
    holds,
    listen,
    wasFocused: (element) => element === focused,
    wasPlayed: () => wasPlayed,
    wasPressed: (element) => pressed.includes(element),
  };
})();
