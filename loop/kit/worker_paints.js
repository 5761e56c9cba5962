// Runs in each dedicated worker, and tells worker_pace.js of every frame that it draws.
() => {
  const channel = new BroadcastChannel("nightloop-paints");
  let isPainting = false; // all the calls of one task are one frame
  const painted = () => {
    if (isPainting) return;
    isPainting = true;
    queueMicrotask(() => ((isPainting = false), channel.postMessage(0)));
  };
  for (const [kind, names] of [
    [self.OffscreenCanvasRenderingContext2D, ["clearRect", "fillRect", "drawImage", "putImageData"]],
    [self.WebGLRenderingContext, ["clear", "drawArrays", "drawElements"]],
    [self.WebGL2RenderingContext, ["clear", "drawArrays", "drawElements"]],
  ]) {
    for (const name of kind ? names : []) {
      const original = kind.prototype[name];
      kind.prototype[name] = function (...options) {
        painted();
        return original.apply(this, options);
      };
    }
  }
}
