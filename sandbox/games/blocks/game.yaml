url: index.html
replay: view.js
players: {baseline: baseline.py}
ticks: 200  # a good player never tops out
unit: piece
autoplay: 50
hold: 0  # the game listens for keydown
