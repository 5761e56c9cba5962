// Draws sprites as textured quads.

const VERTEX = `
  attribute vec2 corner;
  uniform vec4 target, source;
  varying vec2 uv;
  void main() {
    uv = source.xy + corner * source.zw;
    gl_Position = vec4((target.xy + corner * target.zw) * vec2(2, -2) + vec2(-1, 1), 0, 1);
  }`;
const FRAGMENT = `
  precision highp float;
  uniform sampler2D image;
  varying vec2 uv;
  void main() { gl_FragColor = texture2D(image, uv); }`;

export function webglRenderer(canvas) {
  // Only dirty areas are redrawn, so the rest of the buffer has to survive each frame.
  const options = { alpha: false, antialias: false, depth: false, preserveDrawingBuffer: true };
  const gl = canvas.getContext("webgl", options);
  if (!gl) throw new Error("This game needs WebGL, and the browser has none.");
  const program = link(gl);
  const target = gl.getUniformLocation(program, "target");
  const source = gl.getUniformLocation(program, "source");
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([0, 0, 1, 0, 0, 1, 1, 1]), gl.STATIC_DRAW);
  gl.enableVertexAttribArray(0);
  gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
  gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
  gl.enable(gl.BLEND);
  gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);

  const textures = new WeakMap();
  const setArea = (uniform, { width, height }, x, y, w, h) =>
    gl.uniform4f(uniform, x / width, y / height, w / width, h / height);
  return {
    copy(image, sx, sy, { x, y, w, h }) {
      if (!textures.has(image)) textures.set(image, upload(gl, image));
      gl.bindTexture(gl.TEXTURE_2D, textures.get(image));
      setArea(target, canvas, x, y, w, h);
      setArea(source, image, sx, sy, w, h);
      gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
    },
  };
}

function link(gl) {
  const program = gl.createProgram();
  for (const [kind, text] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, text);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.bindAttribLocation(program, 0, "corner");
  gl.linkProgram(program);
  gl.useProgram(program);
  return program;
}

function upload(gl, image) {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
  return texture;
}
