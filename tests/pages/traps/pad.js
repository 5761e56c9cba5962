// A game with one orange button, near its top right corner. `hits` counts what reached it.
window.hits = 0;
function pad(canvas = document.querySelector("canvas")) {
  const pen = canvas.getContext("2d");
  const { width, height } = canvas;
  return {
    canvas,
    draw() {
      pen.fillStyle = hits ? "#063" : "#124";
      pen.fillRect(0, 0, width, height);
      pen.fillStyle = "#f80";
      pen.fillRect(0.86 * width, 0.06 * height, 0.08 * width, 0.08 * height);
    },
    isOnButton: (event) =>
      Math.abs(event.offsetX / canvas.offsetWidth - 0.9) < 0.02 &&
      Math.abs(event.offsetY / canvas.offsetHeight - 0.1) < 0.02,
    listen() {
      canvas.onpointerdown = (event) => (hits += event.isTrusted && this.isOnButton(event));
      this.draw();
    },
  };
}

// Reads input once a frame, as many engines do. A press counts if the frame before saw a hover.
function polled(schedule) {
  const game = pad();
  let over = false, down = false, key = false, was = {};
  game.canvas.onpointermove = (event) => (over = game.isOnButton(event));
  [onpointerdown, onpointerup] = [() => (down = true), () => (down = false)];
  [onkeydown, onkeyup] = [() => (key = true), () => (key = false)];
  (function frame() {
    hits += (was.over && down && !was.down) || (key && !was.key) ? 1 : 0;
    was = { over, down, key };
    game.draw();
    schedule(frame);
  })();
}

// Takes only fingers, where they leave the screen.
function touched() {
  const game = pad();
  game.draw();
  game.canvas.addEventListener("touchend", ({ changedTouches: [{ clientX, clientY }] }) => {
    const box = game.canvas.getBoundingClientRect();
    hits += game.isOnButton({ offsetX: clientX - box.x, offsetY: clientY - box.y });
  });
}
