// Turns real pointer events into presses, for the game to collect once a frame.

const MIN_HOLD_MS = 40;

export class Pointer {
  #focused = false;
  #down = null;
  #presses = [];

  constructor(canvas) {
    const sample = (event) => ({
      x: event.offsetX / canvas.clientWidth,
      y: event.offsetY / canvas.clientHeight,
      at: event.timeStamp,
    });
    canvas.addEventListener("pointerdown", (event) => {
      if (!event.isTrusted || event.button !== 0) return;
      // The click that brings focus does nothing else.
      this.#down = this.#focused ? sample(event) : null;
      this.#focused = true;
    });
    canvas.addEventListener("pointerup", (event) => {
      if (!event.isTrusted || !this.#down) return;
      // Timestamps, not frames: on a loaded machine a whole press can fall between two frames.
      const up = sample(event);
      if (up.at - this.#down.at >= MIN_HOLD_MS) this.#presses.push([this.#down, up]);
      this.#down = null;
    });
    for (const type of ["pointercancel", "pointerleave"]) {
      canvas.addEventListener(type, () => (this.#down = null));
    }
    addEventListener("blur", () => (this.#focused = false));
  }

  /** The presses since the last poll. Each can say whether it began and ended inside a box. */
  poll(stage) {
    const inside = (box) => (point) =>
      Math.abs(point.x * stage.width - box.x) <= box.w / 2 &&
      Math.abs(point.y * stage.height - box.y) <= box.h / 2;
    return this.#presses.splice(0).map((ends) => ({ hits: (box) => ends.every(inside(box)) }));
  }
}
