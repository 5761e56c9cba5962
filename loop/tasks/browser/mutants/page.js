// Runs in every frame. Plants the mutants that only a page can: an input that is ignored, and
// changes to what a WebSocket carries. The harness switches them on and off.
({ how, pattern, amount, onSocket, startsOn }) => {
  const mutant = (window.__nightloopMutant = { on: startsOn });

  if (how === "dead") {
    const types =
      "pointerdown pointerup mousedown mouseup click touchstart touchend keydown keyup keypress";
    for (const type of types.split(" ")) {
      addEventListener(type, (event) => mutant.on && event.stopImmediatePropagation(), true);
    }
  }
  if (!onSocket) return;

  const changes = { add: (n) => n + amount, zero: () => 0, stake: (n) => n * amount };
  const changed = (text) =>
    text.replace(
      new RegExp(pattern, "g"),
      (_, name, number) => name + Number(changes[how](Number(number)).toFixed(8)),
    );
  const data = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "data");
  Object.defineProperty(MessageEvent.prototype, "data", {
    ...data,
    get() {
      const text = data.get.call(this);
      if (!(mutant.on && this.target instanceof WebSocket && typeof text === "string")) return text;
      if (how === "refusal") return text.replace(/\{.*\}/s, '{"error":"refused"}');
      return how === "add" || how === "zero" ? changed(text) : text;
    },
  });
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    if (mutant.on && how === "silent") return;
    if (mutant.on && how === "twice") send.call(this, message);
    const isStake = mutant.on && how === "stake" && typeof message === "string";
    send.call(this, isStake ? changed(message) : message);
  };
}
