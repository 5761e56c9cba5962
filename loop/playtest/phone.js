// Runs in every frame before the page's own scripts.
(() => {
  // A device's user agent leaves the rest of `navigator` Chromium's, and pages that look for iOS
  // Safari read these too.
  const [platform] = /iPhone|iPad/.exec(navigator.userAgent) ?? [];
  if (platform) {
    const facts = { platform, vendor: "Apple Computer, Inc.", standalone: false };
    for (const [name, value] of Object.entries(facts)) {
      Object.defineProperty(Navigator.prototype, name, { get: () => value, configurable: true });
    }
    delete Navigator.prototype.userAgentData;
  }

  const tell = (news) => window.__nightloopHeard(news);
  const listen = EventTarget.prototype.addEventListener;

  // Nothing else tells a div that is a button from one that is not.
  const listened = new WeakMap();
  EventTarget.prototype.addEventListener = function addEventListener(type, _, options) {
    const target = this ?? window;
    const isTheDrivers = target === window && options?.capture; // as Playwright's own are
    if (!isTheDrivers) listened.set(target, (listened.get(target) ?? new Set()).add(type));
    return listen.apply(this, arguments);
  };
  const listensTo = (element, types) => {
    const react = element[Object.keys(element).find((key) => key.startsWith("__reactProps"))] ?? {};
    const props = Object.keys(react).map((name) => name.toLowerCase());
    const own = listened.get(element);
    return types.some((type) => own?.has(type) || element[`on${type}`] || props.includes(`on${type}`));
  };

  // A canvas that is not on the page is a feature test, or has been thrown away.
  const lost = new WeakSet();
  window.__nightloopCanvases.onContext = (canvas) =>
    listen.call(canvas, "webglcontextlost", () => {
      lost.add(canvas);
      if (canvas.isConnected && Math.min(canvas.width, canvas.height) >= 24) tell("context lost");
    });

  // A game's sprites are seldom on the page, so their errors do not pass through the window.
  const noteImage = ({ target }) => target.localName === "img" && tell(`bad image ${target.src}`);
  listen.call(window, "error", noteImage, true);
  const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
  Object.defineProperty(HTMLImageElement.prototype, "src", {
    ...source,
    set(value) {
      listen.call(this, "error", noteImage);
      source.set.call(this, value);
    },
  });

  // The window's listener comes first, so it hears an event that one of the page's then stops.
  let aim = null;
  const hear = (listener, stage) => {
    for (const type of ["pointerdown", "touchstart", "click"]) {
      const note = (event) => {
        if (aim?.isConnected === false) tell(`${type} arrived`); // the page has redrawn its dock
        else if (event.composedPath().includes(aim)) tell(`${type} ${stage}`);
      };
      listen.call(listener, type, note, { capture: true, passive: true });
    }
  };
  hear(window, "sent");

  window.__nightloopPlaytest = {
    listensTo,
    wasLost: (canvas) => lost.has(canvas),
    aimAt(dock) {
      aim = dock;
      hear(dock, "arrived");
    },
  };
})();
