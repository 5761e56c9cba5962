// Runs before virtual.js. It follows what a page waits for in real time, which the virtual clock
// must wait for too, and notes what that clock cannot drive.
(patienceMs) => {
  const realNow = performance.now.bind(performance);
  const realTimeout = setTimeout.bind(window);
  const realClear = clearTimeout.bind(window);
  const post = scheduler.postTask.bind(scheduler);
  // Lets promises settle, and the page's own messages arrive.
  const nextTask = () => post(() => {});
  const wrap = (owner, name, after) => {
    const original = owner?.[name];
    if (!original) return;
    owner[name] = function (...options) {
      const result = original.apply(this, options);
      after(result, this);
      return result;
    };
  };

  // The clock stops for each, and after `patienceMs` keeps the real pace, since a reply may itself
  // be waiting for the game.
  const awaited = new Map();
  let wake = () => {};
  let busySince; // requests that follow each other with no end share one patience
  const awaiting = (promise, patience = patienceMs) => {
    const ended = () => (awaited.delete(promise), wake());
    busySince ??= realNow();
    awaited.set(promise, busySince + patience);
    promise.then(ended, ended);
  };
  const event = (target, types, ms) =>
    new Promise((done) => {
      const listening = new AbortController();
      const end = () => (listening.abort(), done());
      for (const type of types) target.addEventListener(type, end, { signal: listening.signal });
      if (ms) realTimeout(end, ms);
    });
  const bodies = ["json", "text", "arrayBuffer", "blob", "bytes", "formData"];
  for (const [owner, names] of [
    [window, ["fetch", "createImageBitmap"]],
    [Response.prototype, bodies],
    [Blob.prototype, bodies],
    [window.BaseAudioContext?.prototype, ["decodeAudioData"]],
    [HTMLImageElement.prototype, ["decode"]],
    [FontFace.prototype, ["load"]],
    [document.fonts, ["load"]],
    [WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
  ]) {
    for (const name of names) wrap(owner, name, (promise) => awaiting(promise));
  }
  wrap(XMLHttpRequest.prototype, "send", (_, request) => {
    if (request.readyState !== request.DONE) awaiting(event(request, ["loadend"]));
  });
  wrap(IDBFactory.prototype, "open", (request) => awaiting(event(request, ["success", "error"], patienceMs)));
  wrap(IDBDatabase.prototype, "transaction", (deal) => awaiting(event(deal, ["complete", "abort"], patienceMs)));
  const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
  wrap(source, "set", (_, image) => {
    if (!image.complete && image.loading !== "lazy") awaiting(event(image, ["load", "error"], patienceMs));
  });
  Object.defineProperty(HTMLImageElement.prototype, "src", source);
  awaiting(event(window, ["load"], patienceMs));

  // A message may get no reply, so the clock only slows to the real pace for it.
  const unstepped = new Set();
  const talking = (what, types, target) => {
    unstepped.add(what);
    awaiting(event(target, types, 2 * patienceMs), 0);
  };
  wrap(WebSocket.prototype, "send", (_, socket) => talking("a WebSocket", ["message", "close"], socket));
  wrap(Worker.prototype, "postMessage", (_, worker) => talking("a worker", ["message", "error"], worker));
  const ports = new WeakSet(); // of shared workers
  const port = Object.getOwnPropertyDescriptor(window.SharedWorker?.prototype ?? {}, "port");
  wrap(port, "get", (its) => ports.add(its));
  if (port) Object.defineProperty(SharedWorker.prototype, "port", port);
  wrap(MessagePort.prototype, "postMessage", (_, its) => ports.has(its) && talking("a worker", ["message"], its));
  wrap(window.ServiceWorker?.prototype, "postMessage", () => talking("a worker", ["message"], navigator.serviceWorker));
  for (const [name, what, types] of [
    ["WebSocket", "a WebSocket", ["open", "error"]],
    ["Worker", "a worker", ["message", "error"]],
  ]) {
    window[name] = new Proxy(window[name], {
      construct(...given) {
        const made = Reflect.construct(...given);
        talking(what, types, made);
        return made;
      },
    });
  }
  for (const type of ["animationstart", "transitionrun"]) {
    addEventListener(type, () => unstepped.add("a CSS animation"), true);
  }
  wrap(Element.prototype, "animate", () => unstepped.add("a CSS animation"));
  const audioTime = Object.getOwnPropertyDescriptor(BaseAudioContext.prototype, "currentTime");
  wrap(audioTime, "get", () => unstepped.add("an audio clock"));
  Object.defineProperty(BaseAudioContext.prototype, "currentTime", audioTime);
  addEventListener("playing", () => unstepped.add("a video or a sound"), true);

  const replies = async (orPace) => {
    const until = realNow() + orPace;
    for (let left; awaited.size && (left = Math.max(until, ...awaited.values()) - realNow()) > 0; ) {
      const timer = await new Promise((done) => {
        const id = realTimeout((wake = () => done(id)), left);
      });
      realClear(timer);
      await nextTask(); // what the reply sets off may ask for more
    }
    if (!awaited.size) busySince = undefined;
  };
  return { replies, unstepped, nextTask, realNow, realTimeout, realClear };
}
