// On the virtual clock, skips the WebGL draws that nobody will see. Only a canvas that is being
// redrawn in a steady rhythm is skipped, and never a draw into a texture or a preserved buffer.
(() => {
  const STEADY = 4; // frames drawn in a row, each no more than
  const GAP = 8; // frames after the last
  const known = new Map();
  let [frame, skipping, lost] = [0, false, false];
  let watcher = null;
  const factsOf = (gl) => {
    if (!known.has(gl)) {
      const preserved = gl.getContextAttributes()?.preserveDrawingBuffer ?? true;
      known.set(gl, { preserved, last: -Infinity, streak: 0, skips: false, stale: false });
    }
    return known.get(gl);
  };
  const isSkipped = (gl) => {
    const facts = factsOf(gl);
    if (facts.preserved || facts.target) return false;
    if (facts.last !== frame) {
      facts.streak = frame - facts.last <= GAP ? facts.streak + 1 : 0;
      facts.last = frame;
      // A canvas that is not on the page is there to be copied from.
      facts.stale = facts.skips = skipping && facts.streak >= STEADY && !facts.read && !!gl.canvas.isConnected;
      if (watcher && !facts.skips) queueMicrotask(watcher);
    }
    return facts.skips;
  };
  const read = (gl) => {
    const facts = factsOf(gl);
    lost ||= facts.stale;
    [facts.read, facts.skips] = [true, false];
  };
  const copied = (...given) => known.forEach((_, gl) => given.includes(gl.canvas) && read(gl));
  const before = (owner, name, isReplaced) => {
    const original = owner?.[name];
    if (!original) return;
    owner[name] = function (...given) {
      return isReplaced(this, ...given) === true ? undefined : original.apply(this, given);
    };
  };

  const DRAWS = "clear drawArrays drawElements drawArraysInstanced drawElementsInstanced drawRangeElements";
  for (const owner of [window.WebGLRenderingContext?.prototype, window.WebGL2RenderingContext?.prototype]) {
    for (const name of DRAWS.split(" ")) before(owner, name, isSkipped);
    before(owner, "bindFramebuffer", (gl, kind, buffer) => {
      if (kind !== gl.READ_FRAMEBUFFER) factsOf(gl).target = buffer;
      if (kind !== gl.DRAW_FRAMEBUFFER) factsOf(gl).source = buffer;
    });
    for (const name of ["readPixels", "copyTexImage2D", "copyTexSubImage2D", "blitFramebuffer"]) {
      before(owner, name, (gl) => factsOf(gl).source || read(gl));
    }
    // These draws compute something.
    for (const name of ["beginTransformFeedback", "beginQuery"]) before(owner, name, read);
    for (const name of ["texImage2D", "texSubImage2D"]) before(owner, name, (_, ...given) => copied(...given));
  }
  for (const name of ["toDataURL", "toBlob", "captureStream"]) before(HTMLCanvasElement.prototype, name, copied);
  for (const kind of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
    for (const name of ["drawImage", "createPattern"]) before(kind.prototype, name, copied);
  }
  before(window, "createImageBitmap", copied);

  const stale = () => [...known].filter(([gl, facts]) => facts.stale && gl.canvas.isConnected);
  const isOwed = () => stale().some(([, facts]) => frame - facts.last <= GAP);
  window.__nightloopDraws = {
    skip: (wanted) => (skipping = wanted),
    frameEnded: () => frame++,
    isOwed,
    afterEachDraw: (job) => (watcher = job),
    // "lost" when the game stopped drawing after a frame that was skipped, or read one back.
    state: () => (lost || (stale().length && !isOwed()) ? "lost" : stale().length ? "stale" : ""),
  };
})();
