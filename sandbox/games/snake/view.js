// Draws a state, for the game and for its replays.
function draw(canvas, { size, snake, heading, food, score, started, over }) {
  const [CELL, BAR] = [44, 52];
  const side = size * CELL;
  if (canvas.width !== side) [canvas.width, canvas.height] = [side, side + BAR];
  const pen = canvas.getContext("2d");
  const centre = ([x, y]) => [(x + 0.5) * CELL, (y + 0.5) * CELL + BAR];
  const dot = (x, y, radius, colour) => {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 7);
    pen.fill();
  };
  const write = (text, x, y, px, align) => {
    Object.assign(pen, { fillStyle: "#e8f5ec", font: `600 ${px}px system-ui, sans-serif`, textAlign: align });
    pen.fillText(text, x, y);
  };

  pen.clearRect(0, 0, side, side + BAR);
  pen.fillStyle = "#10231a";
  pen.fillRect(0, 0, side, BAR);
  pen.fillStyle = "#173324";
  pen.fillRect(0, BAR, side, side);
  pen.fillStyle = "#1b3a29";
  for (let y = 0; y < size; y++) {
    for (let x = y % 2; x < size; x += 2) pen.fillRect(x * CELL, y * CELL + BAR, CELL, CELL);
  }
  write("Snake", 16, 34, 22, "left");
  write(`Score ${score}`, side - 16, 34, 22, "right");

  if (food) {
    const [x, y] = centre(food);
    dot(x, y + 1, 15, "#ff5d5d");
    dot(x + 5, y - 14, 5, "#8be06b");
  }
  Object.assign(pen, { strokeStyle: over ? "#8a9a8f" : "#5fd68a", lineWidth: 30, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  for (const cell of snake) pen.lineTo(...centre(cell));
  pen.stroke();
  const [x, y] = centre(snake[0]);
  const [dx, dy] = { up: [0, -1], right: [1, 0], down: [0, 1], left: [-1, 0] }[heading];
  dot(x, y, 19, over ? "#b5c2b9" : "#a4f5be");
  for (const eye of [-8, 8]) dot(x + 5 * dx + eye * dy, y + 5 * dy + eye * dx, 4, "#10231a");

  if (over || !started) {
    pen.fillStyle = "#0b1410c0";
    pen.fillRect(0, BAR + 70, side, 64);
    write(over ? `The snake ${over}` : "Press an arrow key", side / 2, BAR + 111, 26, "center");
  }
}
