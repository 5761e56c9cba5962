# Gabriele Cirulli's 2048, unchanged. Clone github.com/gabrielecirulli/2048 beside this repository.
name: cirulli-2048
url: ../../../../2048/index.html
allow_hosts: []
players: {baseline: ../../../sandbox/games/2048/baseline.py}
viewport: {width: 640, height: 800}
ticks: 5000
hold: 0
