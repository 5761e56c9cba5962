// The game's screens and what moves it between them. It draws nothing.

import { call } from "./api.js";

const LOADING_MS = 350;
const REVEAL_MS = 600;

export class Game {
  screen = "loading";
  round = null;
  picked = null;
  win = 0;
  #config;
  #betLevel = 0;
  #timer = null;

  constructor(config, now) {
    this.#config = config;
    this.grid = config.grid;
    this.balance = this.shownBalance = config.balance;
    this.#timer = { from: now, ms: LOADING_MS, done: () => (this.screen = "intro") };
  }

  get bet() {
    return this.#config.bets[this.#betLevel];
  }

  stake() {
    return this.bet;
  }

  canSpin() {
    return this.bet <= this.balance;
  }

  /** The round that the reels are turning toward, if they are. */
  rolling() {
    return this.screen === "spinning" ? this.round : null;
  }

  /** How much of the running wait has passed. It is over at 1. */
  elapsed(now) {
    return this.#timer ? (now - this.#timer.from) / this.#timer.ms : 1;
  }

  progress(now) {
    return Math.min(1, this.elapsed(now));
  }

  stopReels(grid) {
    this.grid = grid;
  }

  showBalance({ balance }) {
    this.shownBalance = balance;
  }

  showResult({ win }) {
    Object.assign(this, { screen: "result", win });
  }

  update(now) {
    if (!this.#timer || this.progress(now) < 1) return;
    const { done } = this.#timer;
    this.#timer = null;
    done();
  }

  press(press, now) {
    const { boxes, picks, start_anywhere } = this.#config.stage;
    const { notice } = this.#config;
    if (this.screen === "intro") {
      if (start_anywhere || press.hits(boxes.start)) this.screen = notice ? "notice" : "ready";
    } else if (this.screen === "notice") {
      if (press.hits(notice)) this.screen = "ready";
    } else if (this.screen === "paytable") {
      this.screen = "ready";
    } else if (this.screen === "bonus") {
      const choice = picks.findIndex(press.hits);
      if (choice >= 0 && !this.picked) this.#pick(choice);
    } else if (this.screen === "ready" || this.screen === "result") {
      this.screen = "ready";
      this.#useControls(press, now);
    }
  }

  #useControls(press, now) {
    const { boxes } = this.#config.stage;
    const top = this.#config.bets.length - 1;
    if (press.hits(boxes.spin) && this.canSpin()) this.#spin(now);
    else if (press.hits(boxes.max)) this.#betLevel = top;
    else if (press.hits(boxes.more)) this.#betLevel = Math.min(top, this.#betLevel + 1);
    else if (press.hits(boxes.less)) this.#betLevel = Math.max(0, this.#betLevel - 1);
    else if (press.hits(boxes.info)) this.screen = "paytable";
  }

  #spin(now) {
    Object.assign(this, { screen: "spinning", round: null, picked: null, win: 0 });
    this.#ask("spin", { bet: this.stake() }, (round) => {
      this.round = round;
      this.#takeBalance(round);
      const done = () => {
        this.stopReels(round.grid);
        if (round.bonus) this.screen = "bonus";
        else this.#settle();
      };
      this.#timer = { from: now, ms: round.spin_ms, done };
    });
  }

  #pick(choice) {
    this.picked = { choice, prize: null };
    this.#ask("pick", { choice }, ({ prize }) => {
      this.picked.prize = prize;
      this.#timer = { from: performance.now(), ms: REVEAL_MS, done: () => this.#settle() };
    });
  }

  #settle() {
    this.#ask("settle", {}, (reply) => {
      this.#takeBalance(reply);
      this.showResult(reply);
    });
  }

  #takeBalance(reply) {
    this.balance = reply.balance;
    this.showBalance(reply);
  }

  #ask(action, body, onReply) {
    call(action, body).then(onReply, () => (this.screen = "disconnected"));
  }
}
