url: index.html
replay: view.js
players: {baseline: baseline.py}
ticks: 10000
stall: 2500
hold: 0  # the game listens for keydown
