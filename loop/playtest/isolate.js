// Shows only these elements, on a plain backdrop, and returns a function that undoes it.
(elements, [backdrop, bare]) => {
  const mark = "data-nightloop-shown";
  const sheet = new CSSStyleSheet();
  const shown = bare ? `[${mark}]` : `:is([${mark}], [${mark}] *)`;
  // Important rules in a layer beat the page's own, whatever their selectors.
  sheet.replaceSync(`@layer nightloop {
    *, ::before, ::after { transition: none !important }
    :not(${shown}), :not(${shown})::before, :not(${shown})::after { visibility: hidden !important }
    [${mark}] { visibility: visible !important }
    ${bare ? `[${mark}] { background: none !important; border-color: transparent !important;
      border-radius: 0 !important; box-shadow: none !important; outline: none !important }` : ""}
    html { background: ${backdrop} !important }
  }`);
  const roots = new Set([document, ...elements.map((element) => element.getRootNode())]);
  elements.forEach((element) => element.setAttribute(mark, ""));
  roots.forEach((root) => (root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet]));
  return () => {
    elements.forEach((element) => element.removeAttribute(mark));
    // Styles settle first, or the page's transitions would fade everything back in.
    sheet.replaceSync("*, ::before, ::after { transition: none !important }");
    document.getAnimations();
    for (const root of roots) {
      root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
    }
  };
}
