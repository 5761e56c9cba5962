url: index.html
replay: view.js
players: {baseline: baseline.py}
ticks: 5000
hold: 0  # the game listens for keydown
