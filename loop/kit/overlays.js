// With no GPU, Chromium skips the part of a WebGL canvas that an opaque element hides, but at the
// wrong edge, so a banner at the top cuts a band from the bottom. Compositing through an emulated
// GPU is right, but slow. These rules cannot be seen, yet Chromium then takes nothing for opaque.
(() => {
  // A shadow reaches beyond what an element paints, and an inset one parts a scroller from its
  // background. Either would restyle a form field.
  const SHADOW = `:not(html, input, select, textarea), ::before, ::after
    { box-shadow: 0 0 0 1px #0000, inset 0 0 0 1px #0000 }`;
  const FRAME = "html:not(:has(canvas, iframe)) { opacity: 0.999 }";
  const NEWS = "nightloop: this frame has WebGL";
  const sheet = new CSSStyleSheet();
  if (window !== top) sheet.insertRule(FRAME);
  document.adoptedStyleSheets.push(sheet);

  const layersOf = (theirs) => {
    try {
      const layers = [...theirs.cssRules].filter((rule) => rule.constructor.name.startsWith("CSSLayer"));
      return layers.flatMap((rule) => rule.nameList ?? rule.name);
    } catch {
      return []; // it is from another origin
    }
  };
  let isOn = false;
  const turnOn = () => {
    if (isOn) return;
    isOn = true;
    // The page's own rules must win, so these go beneath its first cascade layer.
    const first = [...document.styleSheets].flatMap(layersOf).find(Boolean) ?? "base";
    sheet.insertRule(`@layer ${first}.nightloop { ${SHADOW} }`);
    if (window !== top) parent.postMessage(NEWS, "*");
  };
  const onMessage = (event) => {
    if (event.data !== NEWS) return;
    event.stopImmediatePropagation();
    turnOn();
  };
  addEventListener("message", onMessage, true);

  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (...options) {
    if (String(options[0]).includes("webgl")) turnOn();
    return getContext.apply(this, options);
  };
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (...options) {
    const root = attachShadow.apply(this, options);
    // A component first sets its own sheets. A root in another document cannot take this one.
    queueMicrotask(() => root.ownerDocument === document && root.adoptedStyleSheets.push(sheet));
    return root;
  };
})();
