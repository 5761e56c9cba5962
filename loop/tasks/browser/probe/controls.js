// Describes the visible controls among `all`, for the explorer to choose from.
(all, controls) => {
  const CONSENT = /cookie|consent|privacy|tracking/i;
  const parentOf = (e) => e.parentElement ?? e.getRootNode().host;

  // A dialog, or a notice that floats over the page or asks for consent.
  const noticeAround = (element) => {
    for (let e = parentOf(element); e && e !== document.body; e = parentOf(e)) {
      if (e.querySelector("input[type=password]")) return false;
      if (e.matches("dialog, [role=dialog], [role=alertdialog], [aria-modal=true]")) return true;
      if (e.matches("nav, header, footer") && !CONSENT.test(e.id + e.className)) return false;
      if (getComputedStyle(e).position === "fixed") return true;
      const text = e.innerText ?? "";
      if (element.localName !== "a" && text.length < 600 && CONSENT.test(text)) return true;
    }
    return window !== top && element.localName !== "a" && CONSENT.test(document.body.innerText);
  };

  // A plain element is one where it has a handler, turns the pointer to a hand, or says so.
  const OFFER = /^\W*(play|start|new game|continue|(click|tap|touch|press)\b.{0,30})\W*$/i;
  const hasHand = (e) => e instanceof Element && getComputedStyle(e).cursor === "pointer";
  const actsAsOne = (e) =>
    !e.closest(controls) &&
    !e.querySelector(`canvas, ${controls}`) &&
    !parentOf(e)?.onclick &&
    !hasHand(parentOf(e)) &&
    (e.onclick || hasHand(e) || (!e.children.length && OFFER.test(e.textContent.trim())));
  const selectorOf = (e) => {
    const text = (e.innerText || e.value || "").trim();
    if (/^[a-z][\w-]*$/i.test(e.id) && !/\d{3}/.test(e.id)) return `#${e.id}`;
    return /^.{1,40}$/.test(text) ? `text=${JSON.stringify(e.textContent.trim() || text)}` : "";
  };

  const counts = [0, 0];
  return all.flatMap((e) => {
    const plain = !e.matches(controls);
    const index = counts[+plain]++;
    if (plain && !actsAsOne(e)) return [];
    const box = e.getBoundingClientRect();
    if (!e.checkVisibility({ visibilityProperty: true }) || box.width * box.height < 25) return [];
    const isButton = ["submit", "button", "image"].includes(e.type);
    const field = e.localName === "input" && !isButton ? e.type : "";
    const words = field
      ? [e.labels?.[0]?.innerText, e.placeholder, e.name, e.id, e.autocomplete]
      : [e.innerText || e.value || e.querySelector("img")?.alt || e.title];
    return {
      index,
      field,
      words: [e.ariaLabel, ...words].filter(Boolean).join(" ").replace(/\s+/g, " ").slice(0, 120),
      href: typeof e.href === "string" && /^(https?|file):/.test(e.href) ? e.href : "",
      form: e.form ? [...document.forms].indexOf(e.form) : -1,
      submits: e.type === "submit" && !!e.form,
      required: !!e.required,
      disabled: !!e.disabled || e.ariaDisabled === "true",
      notice: noticeAround(e),
      margin: !!e.closest("nav, header, footer"),
      area: box.width * box.height,
      selector: selectorOf(e),
      plain,
    };
  });
}
