// Runs in every frame. Reports input that reaches a game's canvas, however the test sent it,
// and that a password was typed (never what).
(() => {
  const report = (...what) => window.__nightloop?.(...what).catch(() => {});
  const listen = (type, handler) =>
    addEventListener(type, (event) => handler(event.composedPath()[0], event), true);
  const isGame = (element) =>
    element instanceof HTMLCanvasElement &&
    element.clientWidth * element.clientHeight > 0.05 * innerWidth * innerHeight;

  listen("pointerdown", (target, event) => {
    if (!isGame(target)) return;
    const box = target.getBoundingClientRect();
    report("pointer", (event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height);
  });
  listen("keydown", (target, event) => {
    if (event.repeat || target.closest?.("input, textarea, select, [contenteditable]")) return;
    if (isGame(target) || [...document.querySelectorAll("canvas")].some(isGame)) report("key");
  });
  listen("input", (target) => {
    if (target.type === "password" && target.value) report("password");
  });
})();
