# Jake Gordon's Tetris, unchanged. Clone github.com/jakesgordon/javascript-tetris beside this repository.
name: gordon-tetris
url: ../../../../javascript-tetris/index.html
allow_hosts: []
players: {baseline: ../../../sandbox/games/blocks/baseline.py}
ticks: 100
unit: piece
autoplay: 50
hold: 0
