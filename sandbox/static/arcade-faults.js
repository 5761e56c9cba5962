// What a switch does to an arcade game. Those of layout are in arcade.css, of drawing in arcade.js.
const dock = document.querySelector("#dock");

function add(className, words = "", parent = document.body) {
  const element = Object.assign(document.createElement("div"), { className, textContent: words });
  return parent.appendChild(element);
}

// Once a visitor, and only in Safari on iOS, which has no install button of its own.
function offerToInstall(className) {
  const offer = `offered ${className} at ${location.pathname}`;
  if (!/iPhone|iPad/.test(navigator.userAgent) || localStorage.getItem(offer)) return;
  localStorage.setItem(offer, "yes");
  setTimeout(() => {
    const sheet = add(className, "Add this game to your Home Screen");
    const close = Object.assign(document.createElement("button"), { textContent: "Later" });
    sheet.appendChild(close).onclick = () => sheet.remove();
  }, 300);
}

export const QUIRKS = {
  splash() {
    const splash = add("splash", "Loading…");
    setTimeout(() => splash.remove(), 900);
  },
  badge: () => add("badge", "3", dock),
  banner: () => offerToInstall("sheet top"),
};

export const FAULTS = {
  "install-prompt": () => offerToInstall("sheet"),
  "stuck-loader": () => add("splash", "Loading…", document.querySelector("main")),
  "disabled-dock": () => dock.querySelectorAll("button").forEach((button) => (button.disabled = true)),
  "clear-overlay": () => add("glass"),
  "ghost-cover": () => add("fog"),
  "swallowed-taps": () => document.addEventListener("click", (event) => event.stopPropagation(), true),
  "lost-context": ({ canvas, isSolid }) =>
    isSolid && setTimeout(() => canvas.getContext("webgl").getExtension("WEBGL_lose_context").loseContext(), 200),
  "console-error": () => console.error("The sound bank is empty"),
  "tap-error": () => dock.addEventListener("click", (event) => event.reward.pay()),
  "missing-asset": () => (new Image().src = "/static/gems.png"),
  "hung-page": () => dock.addEventListener("click", () => { for (;;); }),
};
