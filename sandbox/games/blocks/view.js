// Draws a state, for the game and for its replays.
function draw(canvas, { board, piece, next, lines, score, over }) {
  const [CELL, EDGE, PANEL] = [29, 14, 150];
  const HUES = { I: 188, J: 224, L: 28, O: 50, S: 135, T: 280, Z: 355 };
  const [wide, high] = [board[0].length * CELL, board.length * CELL];
  const [width, height] = [wide + PANEL + 2 * EDGE, high + 2 * EDGE];
  if (canvas.width !== width) [canvas.width, canvas.height] = [width, height];
  const pen = canvas.getContext("2d");
  const block = (kind, x, y) => {
    pen.fillStyle = `hsl(${HUES[kind]} ${over ? 20 : 75}% 60%)`;
    pen.fillRect(EDGE + x * CELL + 1, EDGE + y * CELL + 1, CELL - 2, CELL - 2);
    pen.fillStyle = "#ffffff40";
    pen.fillRect(EDGE + x * CELL + 1, EDGE + y * CELL + 1, CELL - 2, 5);
  };
  const write = (text, y, px, colour) => {
    Object.assign(pen, { fillStyle: colour, font: `600 ${px}px system-ui, sans-serif` });
    pen.fillText(text, wide + EDGE + 22, y);
  };

  pen.clearRect(0, 0, width, height);
  pen.fillStyle = "#1a2140";
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = "#0f142b";
  pen.fillRect(EDGE, EDGE, wide, high);
  pen.fillStyle = "#131936";
  for (let x = CELL; x < wide; x += 2 * CELL) pen.fillRect(EDGE + x, EDGE, CELL, high);

  board.forEach((row, y) => [...row].forEach((kind, x) => kind !== "." && block(kind, x, y)));
  for (const [x, y] of piece?.cells ?? []) block(piece.kind, x, y);
  for (const [x, y] of next.cells) block(next.kind, board[0].length + 0.75 + x, 1.3 + y);

  write("Next", 36, 15, "#9aa6cc");
  write("Score", 164, 15, "#9aa6cc");
  write(score, 194, 26, "#eef1ff");
  write("Lines", 240, 15, "#9aa6cc");
  write(lines, 270, 26, "#eef1ff");
  if (over) write("Topped out", 330, 19, "#ff9c9c");
}
