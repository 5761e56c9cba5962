// Runs in every frame, after canvases.js. A game's loop may be in a worker, which keeps the real
// time. Its frames show as paints on a canvas that it was handed, or as its messages to the page.
(() => {
  if (window.__nightloopWorkerFrames) return;
  const SLOWEST = 1200; // milliseconds a frame
  // The virtual clock replaces neither.
  const now = () => Performance.prototype.now.call(performance);
  const sleep = (ms) => new Promise((done) => (AbortSignal.timeout(ms).onabort = done));

  const loopOf = (source) => {
    const loop = { source, began: now(), times: [], count: 0 };
    source.addEventListener("message", () => {
      if (now() - loop.times.at(-1) < 4) return; // more of the same frame
      loop.count += 1;
      if (loop.times.push(now()) > 4) loop.times.shift();
    });
    return loop;
  };

  let painter;
  const transfer = HTMLCanvasElement.prototype.transferControlToOffscreen;
  HTMLCanvasElement.prototype.transferControlToOffscreen = function () {
    painter ??= loopOf(new BroadcastChannel("nightloop-paints"));
    return transfer.call(this);
  };

  let listener; // the worker that was last told of an input
  const loops = new WeakMap();
  window.Worker = new Proxy(Worker, {
    construct(...given) {
      const worker = Reflect.construct(...given);
      loops.set(worker, loopOf(worker));
      return worker;
    },
  });
  const post = Worker.prototype.postMessage;
  Worker.prototype.postMessage = function (...options) {
    if (window.event instanceof UIEvent) listener = loops.get(this);
    return post.apply(this, options);
  };

  // 0 for a worker that acts only when something happens.
  const beatOf = ({ times }) => {
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    const beat = Math.max(...gaps);
    const isSteady = gaps.length >= 2 && beat < Math.min(SLOWEST, 2 * Math.min(...gaps) + 100);
    return isSteady && now() - times.at(-1) < 2 * beat + 100 ? beat : 0;
  };

  window.__nightloopWorkerFrames = async (element, frames) => {
    const notes = window.__nightloopCanvases;
    const loop = notes.facts(notes.within(element))?.context === "offscreen" ? painter : listener;
    if (!loop) return;
    // A loop that has only just begun has yet to show its beat. Only before a press, when one
    // frame is asked for, is that waited for: a long press may mean something else.
    const isYoung = () => loop.count < 3 && now() - (loop.times.at(-1) ?? loop.began) < SLOWEST;
    while (frames === 1 && loop === painter && isYoung()) await sleep(10);
    const [wanted, end] = [loop.count + frames, now() + (frames + 1) * beatOf(loop)];
    while (loop.count < wanted && now() < end) await sleep(10);
  };
})();
