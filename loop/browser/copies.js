// Copies a canvas's own pixels, which is several times as cheap as a screenshot, and counts the
// changes of markup that could make the two differ. It runs first, so no other script sees it draw.
(() => {
  if (window.__nightloopCopies) return;
  const { getContext, toDataURL } = HTMLCanvasElement.prototype;
  const { drawImage } = CanvasRenderingContext2D.prototype;
  const sheets = {};
  const drawn = (name, source, width, height) => {
    sheets[name] ??= getContext.call(document.createElement("canvas"), "2d", { willReadFrequently: true });
    const sheet = sheets[name];
    if (sheet.canvas.width !== width || sheet.canvas.height !== height) Object.assign(sheet.canvas, { width, height });
    sheet.globalCompositeOperation = "copy";
    sheet.imageSmoothingEnabled = !/pixelated|crisp/.test(getComputedStyle(source).imageRendering);
    drawImage.call(sheet, source, 0, 0, width, height);
    return sheet;
  };
  // Null where the page shows through, or where the browser keeps the pixels to itself.
  const copy = (canvas, [width, height]) => {
    try {
      const whole = drawn("whole", canvas, width, height).canvas;
      const { data } = drawn("sample", whole, 48, 27).getImageData(0, 0, 48, 27);
      return data.every((value, n) => n % 4 < 3 || value === 255) ? toDataURL.call(whole, "image/jpeg", 0.85) : null;
    } catch {
      return null;
    }
  };

  // Such a canvas can be read only until the browser has shown it.
  const isFleeting = (canvas) => {
    const kind = window.__nightloopCanvases?.facts(canvas)?.context ?? "";
    return kind.includes("webgl") && !getContext.call(canvas, kind).getContextAttributes()?.preserveDrawingBuffer;
  };

  let changes = 0;
  const observer = new MutationObserver(() => changes++);
  const watch = (root) => {
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    for (const type of ["load", "toggle", "scroll"]) root.addEventListener(type, () => changes++, true);
    return root;
  };
  watch(document);
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (...options) {
    return watch(attachShadow.apply(this, options));
  };

  // How often the markup has changed, and how many things can change the picture without that.
  const markup = () => {
    const media = new Set([...document.querySelectorAll("canvas, video"), ...(window.__nightloopCanvases?.all() ?? [])]);
    const moving = document.getAnimations().filter((animation) => animation.playState === "running");
    return [changes, [...media].filter((element) => element.checkVisibility()).length + moving.length];
  };
  window.__nightloopCopies = { copy, isFleeting, markup };
})();
