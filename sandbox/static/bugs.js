// The client's bugs. Each replaces a method of the game, or of its art, with a mistaken one.

/** Replaces a method. `mistake` gets the method as it was, then the call's arguments. */
function rewrite(owner, name, mistake) {
  const method = owner[name].bind(owner);
  owner[name] = (...values) => mistake(method, ...values);
}

export const BUGS = {
  // The reply calls it `balance`.
  "nan-balance": (game) =>
    rewrite(game, "showBalance", (show, reply) => show({ balance: Number(reply.credit) })),

  // The meter is handed its own number.
  "stale-balance": (game) =>
    rewrite(game, "showBalance", (show) => show({ balance: game.shownBalance })),

  // The list of bets is read from the wrong end.
  "wrong-bet": (game, art, { bets }) =>
    rewrite(game, "stake", (stake) => bets.at(-1 - bets.indexOf(stake()))),

  // The reply calls it `win`.
  "hidden-win": (game) =>
    rewrite(game, "showResult", (show, reply) => show({ ...reply, win: reply.payout ?? 0 })),

  // The symbols are never painted on their pictures.
  "blank-reels"(game, art) {
    const unpainted = { id: "unpainted", image: document.createElement("canvas") };
    art.symbol = art.streak = () => unpainted;
  },

  // The reels are never told of the round.
  "still-reels"(game) {
    game.rolling = () => null;
    game.stopReels = () => {};
  },

  // A guard against a double press, which takes the last round for one in play.
  "dead-second-spin": (game) => rewrite(game, "canSpin", (canSpin) => canSpin() && !game.round),

  // Nothing ever made the list.
  "late-exception": (game) =>
    rewrite(game, "showResult", (show, reply) => {
      show(reply);
      game.history.push(reply);
    }),

  // The spin's animation is set to repeat.
  "endless-round": (game) =>
    rewrite(game, "elapsed", (elapsed, now) => (game.round ? elapsed(now) % 1 : elapsed(now))),

  // The game is made ready for the next round too soon.
  "no-result": (game) =>
    rewrite(game, "showResult", (show, reply) => {
      try {
        show(reply);
      } finally {
        game.screen = "ready";
      }
    }),
};
