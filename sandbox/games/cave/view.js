// Draws a scene, for the game and for its replays.
function draw(canvas, { scroll, bat, rocks, moths, rings, glow, score, says }) {
  const [WIDTH, HEIGHT] = [560, 340];
  if (canvas.width !== WIDTH) [canvas.width, canvas.height] = [WIDTH, HEIGHT];
  const pen = canvas.getContext("2d");
  const art = (draw.art ??= new Map());
  const stamp = (name, x, y, reach, paint) => {
    if (!art.has(name)) {
      const sprite = new OffscreenCanvas(2 * reach, 2 * reach);
      const brush = sprite.getContext("2d");
      brush.translate(reach, reach);
      paint(brush);
      art.set(name, sprite.transferToImageBitmap());
    }
    pen.drawImage(art.get(name), x - reach, y - reach);
  };
  const fill = (brush, colour, path) => {
    brush.fillStyle = colour;
    brush.fill(new Path2D(path));
  };
  const halo = (brush, radius, colour) => {
    const fading = brush.createRadialGradient(0, 0, 0, 0, 0, radius);
    fading.addColorStop(0, `${colour}70`);
    fading.addColorStop(1, `${colour}00`);
    brush.fillStyle = fading;
    brush.fillRect(-radius, -radius, 2 * radius, 2 * radius);
  };
  const boulder = (brush, r) => {
    const corners = [0, 1, 2, 3, 4, 5, 6, 7, 8].map((n) => {
      const angle = r + 0.7 * n + 0.2 * Math.sin(r * n);
      return `${r * Math.cos(angle)} ${r * Math.sin(angle)}`;
    });
    corners.forEach((corner, n) => {
      const shade = 36 - 11 * Math.sin(r + 0.7 * n + 1.1);
      fill(brush, `hsl(207 38% ${shade}%)`, `M-3 -4 L${corner} L${corners[(n + 1) % corners.length]}Z`);
    });
    Object.assign(brush, { strokeStyle: "#8fdcf5", lineJoin: "round" });
    brush.stroke(new Path2D(`M${corners.join("L")}Z`));
  };
  const write = (text, x, y, px, align) => {
    Object.assign(pen, { fillStyle: "#dcecf7", font: `600 ${px}px system-ui, sans-serif`, textAlign: align });
    pen.fillText(text, x, y);
  };

  pen.clearRect(0, 0, WIDTH, HEIGHT);
  pen.fillStyle = "#05070f";
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  // Dust hangs still in the cave, so it shows how the camera moves.
  pen.fillStyle = "#2b3657";
  const wrap = (value, size) => ((value % size) + size) % size;
  for (let n = 1; n < 15; n++) {
    pen.fillRect(wrap(n * n * 97 - scroll[0], WIDTH), wrap(n * 131 - scroll[1], HEIGHT), 2, 2);
  }
  const [x, y, flappedMs] = bat;
  if (glow) stamp(`glow ${glow}`, x, y, glow, (brush) => halo(brush, glow, "#6a55d8"));
  for (const [x, y, r, light] of rocks) {
    pen.globalAlpha = light / 100;
    stamp(r, x, y, r + 1, (brush) => boulder(brush, r));
  }
  Object.assign(pen, { strokeStyle: "#6fe3ff", lineWidth: 2 });
  for (const [x, y, radius] of rings) {
    pen.globalAlpha = Math.max(0, 0.7 - radius / 750);
    pen.beginPath();
    pen.arc(x, y, radius, 0, 7);
    pen.stroke();
  }
  pen.globalAlpha = 1;
  for (const [x, y] of moths) {
    stamp("moth", x, y, 21, (brush) => {
      halo(brush, 21, "#ffd45e");
      fill(brush, "#fff0b3", "M0 -1Q-8 -10 -7 0Q-6 8 0 2Q6 8 7 0Q8 -10 0 -1Z");
    });
  }
  const tip = Math.round(Math.max(-9, 9 - flappedMs / 14));
  stamp(`bat ${tip}`, x, y, 20, (brush) => {
    for (const side of [-1, 1]) {
      fill(brush, "#8d78ee", `M0 -3Q${10 * side} ${tip - 6} ${19 * side} ${tip}L${13 * side} ${tip / 2 + 5}L${8 * side} 4L0 7Z`);
    }
    fill(brush, "#c3b5ff", "M-6 -11L-2 -6H2L6 -11L7 -1A7 8 0 1 1 -7 -1Z");
    fill(brush, "#17122e", "M-2 -3h2v3h-2zM3 -3h2v3h-2z");
  });
  write(`${score}`, WIDTH - 16, 32, 22, "right");
  if (says) write(says, WIDTH / 2, 70, 20, "center");
}
