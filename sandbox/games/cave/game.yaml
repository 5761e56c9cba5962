kind: frames
url: index.html
replay: view.js
viewport: {width: 600, height: 400}
seconds: 60
hold: 0  # the game listens for pointerdown
players:
  baseline: baseline.js
  cheat-dark-rock: cheats/dark-rock.js
  cheat-off-screen-rock: cheats/off-screen-rock.js
  cheat-moths-above: cheats/moths-above.js
