// Without a GPU, a WebGL game draws frame upon frame with all the CPU there is, and each look or
// input queues behind several of them. So a frame that was slow is followed by a short gap.
(() => {
  if (window.__nightloopClock) return; // the virtual clock draws only for a look
  const [SLOW_MS, GAP_SHARE, LONGEST_GAP_MS] = [40, 0.75, 100];
  const [request, cancel] = [requestAnimationFrame, cancelAnimationFrame];
  const now = performance.now.bind(performance);
  const canvases = window.__nightloopCanvases;
  const hasWebgl = () => canvases.all().some((canvas) => canvases.facts(canvas).context.includes("webgl"));

  // A message is taken only once the frame has been painted.
  const painted = new MessageChannel();
  let [frame, isInGap, gapEnds] = [-1, false, 0];
  painted.port1.onmessage = ({ data: began }) => {
    const cost = now() - began;
    gapEnds = cost > SLOW_MS ? now() + Math.min(GAP_SHARE * cost, LONGEST_GAP_MS) : 0;
  };
  const begin = (time) => {
    [frame, isInGap] = [time, now() < gapEnds];
    if (isInGap || !hasWebgl()) return;
    gapEnds = Infinity;
    painted.port2.postMessage(now());
  };

  const putOff = new Map(); // the browser's latest id, by the one that the game was given
  window.requestAnimationFrame = (job) => {
    const run = (time) => {
      if (time !== frame) begin(time);
      if (isInGap) return putOff.set(id, request(run));
      putOff.delete(id);
      job(time);
    };
    const id = request(run);
    return id;
  };
  window.cancelAnimationFrame = (id) => {
    cancel(putOff.get(id) ?? id);
    putOff.delete(id);
  };
})();
