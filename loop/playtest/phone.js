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

  const lost = new WeakSet();
  window.__nightloopCanvases.onContext = (canvas) =>
    canvas.addEventListener("webglcontextlost", () => lost.add(canvas));

  // This listener comes first, so it hears an event that one of the page's then stops.
  let aim = null;
  const TYPES = ["pointerdown", "touchstart", "click"];
  const hear = (listener, stage) => {
    for (const type of TYPES) {
      const tell = (event) => {
        if (event.isTrusted && event.composedPath().includes(aim?.control)) {
          window.__nightloopHeard(`${type} ${stage}`);
        }
      };
      listener.addEventListener(type, tell, { capture: true, passive: true });
    }
  };
  hear(window, "sent");

  window.__nightloopPlaytest = {
    wasLost: (canvas) => lost.has(canvas),
    aimAt(control, dock) {
      aim = { control };
      hear(dock, "arrived");
    },
  };
})();
