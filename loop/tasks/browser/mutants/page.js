// Runs in every frame. Plants the mutants that only a page can: an input that is ignored, and
// changes to what a WebSocket carries. They begin at the input numbered `first`.
({ how, pattern, amount, onSocket, startsOn, first }) => {
  if (window.__nightloopMutant) return;
  window.__nightloopMutant = true;
  const inputs = window.__nightloopInputs;
  const isOn = () => startsOn || inputs.count >= first;
  inputs.ask();

  if (how === "dead") inputs.ignored = first;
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
      if (!(isOn() && this.target instanceof WebSocket && typeof text === "string")) return text;
      if (how === "refusal") return text.replace(/\{.*\}/s, '{"error":"refused"}');
      return how === "add" || how === "zero" ? changed(text) : text;
    },
  });
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    if (isOn() && how === "silent") return;
    if (isOn() && how === "twice") send.call(this, message);
    const isStake = isOn() && how === "stake" && typeof message === "string";
    send.call(this, isStake ? changed(message) : message);
  };
}
