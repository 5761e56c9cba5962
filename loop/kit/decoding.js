// Runs in every frame. A loader goes on after its last file has come, decoding sound and pictures.
(() => {
  if (window.__nightloopDecoded) return;
  let waiting = 0;
  let last = -Infinity;
  const ended = () => ([waiting, last] = [waiting - 1, performance.now()]);
  for (const [owner, name] of [
    [window.BaseAudioContext?.prototype, "decodeAudioData"],
    [HTMLImageElement.prototype, "decode"],
    [window, "createImageBitmap"],
    [WebAssembly, "instantiate"],
    [WebAssembly, "instantiateStreaming"],
  ]) {
    const original = owner?.[name];
    if (!original) continue;
    owner[name] = function (...options) {
      const promise = original.apply(this, options);
      waiting += 1;
      promise.then(ended, ended);
      return promise;
    };
  }
  // Seconds since the last of them ended.
  window.__nightloopDecoded = () => (waiting ? 0 : Math.min(60, (performance.now() - last) / 1000));
})();
