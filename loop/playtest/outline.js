// The elements on screen that a selector could name, with their own words and their boxes.
() =>
  [...document.querySelectorAll("body *")].slice(0, 3000).flatMap((element) => {
    const box = element.getBoundingClientRect();
    const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const words = texts.map((node) => node.data).join(" ").replace(/\s+/g, " ").trim();
    const shown = box.width && box.height && element.checkVisibility({ visibilityProperty: true });
    if (!shown || !(words || element.id || element.localName === "canvas")) return [];
    const classes = [...element.classList].slice(0, 2).map((name) => `.${CSS.escape(name)}`);
    const name = element.localName + (element.id ? `#${CSS.escape(element.id)}` : classes.join(""));
    const edges = [box.left, box.top, box.right, box.bottom].map(Math.round);
    return `${name.slice(0, 80)} [${edges}] ${words.slice(0, 60)}`.trim();
  })
