// For a game that nobody will look at: leaves its 2D canvases unpainted, which saves most of its
// CPU. It returns whether the game has since read pixels that it should have had.
() => {
  const skipped = new WeakSet();
  let wasNeeded = false;
  const before = (owner, names, isReplaced) => {
    for (const name of names.split(" ").filter((name) => owner?.[name])) {
      const original = owner[name];
      owner[name] = function (...given) {
        return isReplaced(this, given) ? undefined : original.apply(this, given);
      };
    }
  };
  const read = (...sources) => void (wasNeeded ||= sources.some((source) => skipped.has(source)));
  const copied = (_, given) => read(...given);

  const pen = CanvasRenderingContext2D.prototype;
  // A canvas that is not on the page is there to be copied from.
  const PAINTS = "clearRect fillRect strokeRect fill stroke fillText strokeText drawImage putImageData";
  before(pen, PAINTS, ({ canvas }) => canvas.isConnected && skipped.add(canvas));
  before(pen, "getImageData", ({ canvas }) => read(canvas));
  before(HTMLCanvasElement.prototype, "toDataURL toBlob captureStream", (canvas) => read(canvas));
  for (const owner of [pen, OffscreenCanvasRenderingContext2D.prototype]) before(owner, "drawImage createPattern", copied);
  for (const kind of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) {
    before(kind?.prototype, "texImage2D texSubImage2D", copied);
  }
  before(window, "createImageBitmap", copied);
  return () => wasNeeded;
}
