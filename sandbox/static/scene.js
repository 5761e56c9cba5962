// Says which pictures go where at one moment, back to front.

const CELLS_PER_SECOND = 11;
const LAST_STOP_LEAD = 0.1;

const at = (picture, { x, y }, dy = 0) => ({ picture, x, y: y + dy });
const bob = (now, phase = 0) => 6 * Math.sin(now / 420 + phase);
const blink = (now) => Math.floor(now / 480) % 2;

export function compose(game, art, config, now) {
  const { stage, words } = config;
  const centre = { x: stage.width / 2, y: stage.height / 2 };
  if (game.screen === "loading") {
    const bar = art.progress(Math.ceil(game.progress(now) * 5) / 5);
    return [at(art.loading(), centre), at(bar, centre, 90)];
  }
  if (game.screen === "intro") {
    return [
      at(art.intro(), centre),
      at(art.prize(170), centre, bob(now) - 22),
      at(art.button(stage.boxes.start, words.start, config.theme.spin_hue), stage.boxes.start),
    ];
  }
  const sprites = [
    at(art.cabinet(), centre),
    ...motes(art, stage, now),
    ...(game.screen === "bonus" ? bonus(game, art, stage, now) : reels(game, art, config, now)),
    ...controls(game, art, config, now),
  ];
  if (game.screen === "paytable") sprites.push(at(art.paytable(), centre));
  if (game.screen === "notice") {
    const button = art.button(config.notice, "GOT IT", config.theme.spin_hue);
    sprites.push(at(art.notice(), centre), at(button, config.notice));
  }
  if (game.screen === "disconnected") sprites.push(at(art.disconnected(), centre));
  return sprites;
}

function motes(art, { width, boxes }, now) {
  const floor = boxes.deck.y - boxes.deck.h / 2 - 14;
  const margins = [boxes.reels.x - boxes.reels.w / 2, width - boxes.reels.x - boxes.reels.w / 2];
  return Array.from({ length: 8 }, (_, i) => {
    const inset = 14 + ((i * 0.37) % 1) * (margins[i % 2] - 52);
    const y = floor - ((now * (0.018 + 0.003 * i) + i * 173) % (floor + 12));
    return at(art.mote(4 + (i % 3) * 2), { x: i % 2 ? width - inset : inset, y });
  });
}

function reels(game, art, { stage, pays }, now) {
  const box = stage.boxes.reels;
  const [columns, rows] = [game.grid.length, game.grid[0].length];
  const cell = (reel, row) => ({
    x: box.x + ((reel + 0.5) / columns - 0.5) * box.w,
    y: box.y + ((row + 0.5) / rows - 0.5) * box.h,
  });
  const round = game.rolling();
  const winners = game.screen === "result" ? game.round.lit : [];
  const lit = winners.map(([reel, row]) => at(art.highlight(blink(now)), cell(reel, row)));
  const symbols = game.grid.flatMap((resting, reel) => {
    if (!round) return resting.map((symbol, row) => at(art.symbol(symbol), cell(reel, row)));
    // A strip runs from the dealt symbols, through filler, to those that the reel started on.
    const share = 1 - LAST_STOP_LEAD * (columns - 1 - reel);
    const length = Math.round((CELLS_PER_SECOND * round.spin_ms * share) / 1000);
    const left = length * (1 - Math.min(1, game.progress(now) / share)) ** 1.25;
    return Array.from({ length: rows + 1 }, (_, row) => {
      const index = Math.floor(left) + row;
      const filler = (index * index + 3 * index * reel + reel + index * 4) % (pays.length + 1);
      const symbol = round.grid[reel][index] ?? resting[index - length] ?? filler;
      const picture = left > 0.6 ? art.streak(symbol) : art.symbol(symbol);
      return { ...at(picture, cell(reel, index - left)), within: box };
    });
  });
  return [...lit, ...symbols];
}

function bonus({ picked }, art, { boxes, picks }, now) {
  const prizes = picks.map((box, choice) =>
    picked?.choice === choice && picked.prize
      ? at(art.reward(picked.prize), box)
      : at(art.prize(box.w, choice), box, bob(now, choice * 2)),
  );
  return [at(art.bonus(), boxes.reels), ...prizes];
}

function controls(game, art, { stage: { boxes }, words, theme }, now) {
  const busy = game.screen === "spinning" || game.screen === "bonus";
  const won = game.screen === "result" && game.win > 0;
  return [
    at(art.message(message(game, words), won), boxes.message),
    at(art.meter(boxes.balance, words.balance, game.shownBalance), boxes.balance),
    at(art.meter(boxes.bet, words.bet, game.bet), boxes.bet),
    at(art.meter(boxes.win, words.last_win, game.win), boxes.win),
    at(art.button(boxes.max, words.max_bet, busy ? null : theme.max_bet_hue), boxes.max),
    at(art.spin(busy, !busy && blink(now)), boxes.spin),
  ];
}

function message(game, words) {
  if (game.screen === "spinning") return words.spinning;
  if (game.screen === "bonus") return "BONUS ROUND";
  if (game.screen === "result") return game.win ? `${words.win} ${game.win}` : words.no_win;
  if (game.screen !== "ready") return "";
  return game.bet > game.balance ? words.broke : words.ready;
}
