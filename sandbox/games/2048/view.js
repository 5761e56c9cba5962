// Draws a state, for the game and for its replays.
function draw(canvas, { board, score, over }) {
  const [TILE, GAP, BAR] = [116, 12, 52];
  const side = board.length * (TILE + GAP) + GAP;
  if (canvas.width !== side) [canvas.width, canvas.height] = [side, side + BAR];
  const pen = canvas.getContext("2d");
  const write = (text, x, y, px, align, colour = "#f3f0ff") => {
    Object.assign(pen, { fillStyle: colour, font: `600 ${px}px system-ui, sans-serif`, textAlign: align });
    pen.fillText(text, x, y);
  };

  pen.clearRect(0, 0, side, side + BAR);
  pen.fillStyle = "#26223a";
  pen.fillRect(0, 0, side, side + BAR);
  write("2048", 16, 40, 22, "left");
  write(`Score ${score}`, side - 16, 40, 22, "right");

  board.forEach((row, down) =>
    row.forEach((value, across) => {
      const [x, y] = [GAP + across * (TILE + GAP), BAR + GAP + down * (TILE + GAP)];
      const power = Math.log2(value);
      pen.fillStyle = value ? `hsl(${205 + power * 21} ${45 + power * 4}% ${Math.max(60, 88 - power * 4)}%)` : "#353050";
      pen.beginPath();
      pen.roundRect(x, y, TILE, TILE, 10);
      pen.fill();
      const px = value < 100 ? 50 : value < 1000 ? 42 : 32;
      if (value) write(value, x + TILE / 2, y + TILE / 2 + px * 0.36, px, "center", "#1c1830");
    }),
  );
  if (over) write("No move left", side / 2 - 30, 40, 22, "center", "#ff9c9c");
}
