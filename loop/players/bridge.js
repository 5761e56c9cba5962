// Runs in every frame, after the clock and before the adapter. Python calls it, and it calls the
// adapter, so that a whole turn takes few round trips.
(() => {
  const { Animation, KeyframeEffect, Map, Promise, Set } = window; // a game may take these names
  // JSON would make {} of a Map or a Set, and a board kept in one would never seem to change.
  const plain = (_, value) => {
    if (typeof value === "string") return value.toWellFormed(); // half of an emoji cannot be saved
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set || ArrayBuffer.isView(value) ? Array.from(value) : value;
  };
  const toJson = JSON.stringify;
  const stringify = (value) => toJson(value, plain);
  const ask = (name, ...fallback) => {
    const member = window.nightloop[name];
    if (member === undefined && !fallback.length) throw new Error(`window.nightloop needs ${name}()`);
    let value;
    try {
      value = typeof member === "function" ? member.call(window.nightloop) : (member ?? fallback[0]);
    } catch (error) {
      throw new Error(`${name}() threw ${error}`);
    }
    if (value instanceof Promise) throw new Error(`${name}() must return its value, and cannot be async`);
    return value;
  };
  // A throw inside the clock's queue would stop it for good.
  const stepUntil = async (isDone, mostMs) => {
    let thrown;
    const [ms] = await window.__nightloopClock.run((ms) => {
      try {
        return !isDone(ms) && ms < mostMs;
      } catch (error) {
        thrown = error;
        return false;
      }
    });
    if (thrown) throw thrown;
    return ms;
  };

  // CSS keeps the real time, and tells of an animation's end only when the browser next paints.
  const animations = () =>
    document.getAnimations().filter((each) => each.playState === "running" && each.timeline === document.timeline);
  const hurry = (ms) => {
    const running = animations();
    for (const each of running) each.currentTime += ms * each.playbackRate;
    return running.some((each) => each.playState === "finished");
  };
  const post = scheduler.postTask.bind(scheduler);
  const painted = () =>
    new Promise((done) => {
      const marker = new Animation(new KeyframeEffect(null, null, 0));
      marker.onfinish = () => post(done);
      marker.play();
      post(done, { delay: 200 });
    });

  const board = () => stringify([ask("state"), ask("score")]);
  let seen;
  const look = () => {
    const [state, score, over] = [ask("state"), ask("score"), ask("over") || ""];
    seen = stringify([state, score]);
    return { state, score, over: over && (typeof over === "string" ? over : "game over"), options: over ? [] : ask("options") };
  };
  const hasMoved = () => ask("over") || (ask("ready", true) && board() !== seen);

  const calls = {
    look,
    opening: () => ({ rules: ask("rules", ""), start: ask("start", []) }),
    focus: () => window.focus(),
    isUnchanged: () => board() === seen && !ask("over"),
    step: (ms) => stepUntil(() => false, ms),
    // One frame always passes, or a game that moves at once would never be drawn.
    async settle(mostMs, ifUnchanged, hurries) {
      if (ifUnchanged && !calls.isUnchanged()) return null;
      let hurried = 0;
      const hasEndedOne = (ms) => {
        const since = ms - hurried;
        hurried = ms;
        return hurries && hurry(since);
      };
      const ms = await stepUntil((ms) => ms > 0 && (hasMoved() || hasEndedOne(ms)), mostMs);
      if (hurries && !hasMoved()) await painted();
      return { ms, position: hasMoved() ? look() : null };
    },
    // For a picture. A longer animation may be a countdown.
    endShortAnimations() {
      const short = animations().filter((each) => each.playbackRate && each.effect.getComputedTiming().endTime <= 1000);
      for (const each of short) each.finish();
    },
    reveal(selector) {
      const element = document.querySelector(selector);
      element?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
      return Boolean(element);
    },
  };

  window.__nightloopBridge = {
    ask,
    calls,
    stepUntil,
    stringify,
    // Random numbers that leave the game's Math.random where it was.
    seeded(...parts) {
      const mix = (bits) => {
        for (const factor of [0x85ebca6b, 0xc2b2ae35]) bits = Math.imul(bits ^ (bits >>> 15), factor);
        return (bits ^ (bits >>> 16)) >>> 0;
      };
      let state = parts.reduce((state, part) => mix(state ^ part), 1);
      return () => mix((state = (state + 0x9e3779b9) >>> 0)) / 2 ** 32;
    },
    async call(name, given) {
      try {
        return stringify({ value: await calls[name](...given) });
      } catch (error) {
        return stringify({ fault: error.message });
      }
    },
    // Why it is not ready, or "". While a game loads, its names may not exist yet.
    async awaitReady(mostMs) {
      if (!window.nightloop) return "no adapter";
      let why;
      const isReady = () => {
        try {
          const name = ["loaded", "ready"].find((name) => name in window.nightloop);
          why = !name || ask(name) ? "" : `${name}() is false`;
          if (!name && "state" in window.nightloop) ask("state");
        } catch (error) {
          why = error.message;
        }
        return !why;
      };
      await stepUntil((ms) => ms > 0 && isReady(), mostMs);
      return why;
    },
  };
})();
