// The arcade's two renderers. Each returns a function that draws a state.
const COLOURS = [[240, 90, 90], [250, 200, 70], [80, 210, 140], [90, 170, 250], [200, 120, 240]];

function gems({ turns, deal }) {
  return Array.from({ length: 12 }, (_, n) => ({
    x: ((n % 3) + 0.5) / 3,
    y: (Math.floor(n / 3) + 0.5) / 4,
    angle: 0.4 * turns + 0.3,
    colour: COLOURS[(n * n + deal * (n + 2)) % COLOURS.length],
  }));
}

export function flatBoard(canvas) {
  const pen = canvas.getContext("2d");
  return (state) => {
    pen.resetTransform();
    pen.fillStyle = "#1f2a48";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    for (const { x, y, angle, colour } of gems(state)) {
      pen.setTransform(1, 0, 0, 1, x * canvas.width, y * canvas.height);
      pen.rotate(angle);
      pen.fillStyle = `rgb(${colour})`;
      pen.fillRect(-30, -30, 60, 60);
    }
  };
}

const SHADERS = {
  VERTEX_SHADER: `attribute vec2 place; attribute vec3 colour; varying vec3 shade;
    void main() { shade = colour; gl_Position = vec4(place, 0., 1.); }`,
  FRAGMENT_SHADER: `precision mediump float; varying vec3 shade;
    void main() { gl_FragColor = vec4(shade, 1.); }`,
};

// A pyramid seen from above: four faces, each lit by the way that it points.
function faces({ x, y, angle, colour }) {
  const at = (turn, reach) => [2 * x - 1 + reach * Math.cos(turn), 1 - 2 * y + 0.75 * reach * Math.sin(turn)];
  return [0, 1, 2, 3].flatMap((side) => {
    const turn = angle + (side * Math.PI) / 2;
    const shade = colour.map((part) => (part / 255) * (0.7 + 0.3 * Math.sin(turn + 0.3)));
    return [at(0, 0), at(turn, 0.28), at(turn + Math.PI / 2, 0.28)].flatMap((p) => [...p, ...shade]);
  });
}

export function solidBoard(canvas, onlyClears) {
  const gl = canvas.getContext("webgl");
  const program = gl.createProgram();
  for (const [kind, source] of Object.entries(SHADERS)) {
    const shader = gl.createShader(gl[kind]);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  for (const [name, size, offset] of [["place", 2, 0], ["colour", 3, 8]]) {
    const slot = gl.getAttribLocation(program, name);
    gl.enableVertexAttribArray(slot);
    gl.vertexAttribPointer(slot, size, gl.FLOAT, false, 20, offset);
  }
  return (state) => {
    const corners = new Float32Array(gems(state).flatMap(faces));
    gl.clearColor(0.12, 0.16, 0.28, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.bufferData(gl.ARRAY_BUFFER, corners, gl.DYNAMIC_DRAW);
    if (!onlyClears) gl.drawArrays(gl.TRIANGLES, 0, corners.length / 5);
  };
}
