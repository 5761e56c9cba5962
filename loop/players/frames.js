// The frame loop of a frames game. It shows the bot what the eyes saw a reaction ago, and steps
// until one of the bot's taps is due. Python makes that tap, since a page cannot make a real one.
(() => {
  const { calls, stepUntil, ask, seeded, stringify } = window.__nightloopBridge;
  const { parse } = JSON;
  const audit = window.__nightloopAudit;
  const bots = new Map();
  const views = []; // seen, and not yet reacted to
  const known = new Set(); // the ids in every view that has reached the bot
  const asked = []; // when the bot's last taps were made
  const due = []; // presses and releases, in order
  let setup, decide, wobble, pressed, isPlaying;
  let [frame, visited, lastAsked, lastLanding, pressedOn] = [0, -1, -Infinity, -Infinity, null];

  const seconds = (frames) => (frames * setup.frameMs) / 1000;
  const frames = (seconds) => Math.ceil((1000 * seconds) / setup.frameMs - 1e-9);
  const surface = () => {
    const selector = ask("surface", "canvas");
    const area = ({ clientWidth, clientHeight }) => clientWidth * clientHeight;
    const [element] = [...document.querySelectorAll(selector)].sort((a, b) => area(b) - area(a));
    if (!element) throw new Error(`there is no ${selector} to tap. Set surface to a selector`);
    return element;
  };
  addEventListener("pointerdown", (event) => (pressedOn = event.target), { capture: true });

  class BotFault extends Error {}
  const asBot = (run, place = setup.bot) => {
    try {
      return run();
    } catch (error) {
      if (error instanceof BotFault) throw error;
      const [, index, line] = /nightloop-bot-(\d+):(\d+)/.exec(error?.stack) ?? [];
      throw new BotFault(`${line ? `${[...bots.keys()][index]}:${line}` : place}: ${error}`);
    }
  };
  const maker = (place) => {
    const math = Object.create(Math, { random: { value: seeded(setup.seed, 1) } });
    const find = asBot(() => bots.get(place)(math), place);
    try {
      if (typeof find() === "function") return find();
    } catch {}
    throw new BotFault(`${place}: add \`function bot() { return (view, hand) => false; }\``);
  };

  // As text, so that no view holds a reference into the game.
  const see = () => {
    if (typeof window.nightloop.eyes !== "function") throw new Error("window.nightloop needs eyes()");
    let view;
    try {
      view = window.nightloop.eyes({ light: setup.limits.light });
    } catch (error) {
      throw new Error(`eyes() threw ${error}`);
    }
    if (view === undefined || view instanceof Promise) throw new Error("eyes() must return what is seen, and cannot be async");
    return stringify(view);
  };
  const learn = (value) => {
    if (typeof value !== "object" || !value) return;
    if ("id" in value) known.add(value.id);
    for (const key in value) learn(value[key]);
  };
  const react = (sight) => {
    const { reaction, lag, jitter, repeat } = setup.limits;
    views.push([frame, sight]);
    if (frame - views[0][0] < frames(reaction)) return;
    const [seen, text] = views.shift();
    const view = parse(text);
    learn(view);
    const answer = asBot(() => decide(view, { now: seconds(frame), seen: seconds(seen), taps: [...asked] }));
    if (!answer || !isPlaying) return;
    const { x, y } = answer === true ? { x: 0.5, y: 0.5 } : answer;
    if (![x, y].every((part) => typeof part === "number" && part >= 0 && part <= 1)) {
      const shown = answer instanceof Promise ? "a promise" : (stringify(answer) ?? typeof answer);
      throw new BotFault(`${setup.bot}: it answered ${shown}. Answer false, true, or {x, y} from 0 to 1`);
    }
    const hold = frames(setup.hold);
    const gap = Math.max(frames(repeat), hold + 1);
    if (frame - lastAsked < gap) return;
    const late = Math.max(0, Math.round((lag + jitter * (2 * wobble() - 1)) / seconds(1)));
    [lastAsked, lastLanding] = [frame, Math.max(frame + late, lastLanding + gap)];
    if (asked.push(seconds(frame)) > 64) asked.shift();
    due.push({ at: lastLanding, tap: { decided: frame, x, y } }, { at: lastLanding + hold });
    return answer === true ? "tap" : `tap ${x.toFixed(3)} ${y.toFixed(3)}`;
  };

  const landed = () => {
    if (!pressed) return null;
    const { tap, element } = pressed;
    const name = pressedOn ? `${pressedOn.localName}${pressedOn.id && `#${pressedOn.id}`}` : "something outside the game";
    pressed = null;
    return { ...tap, taken_by: element.contains(pressedOn) ? "" : name };
  };
  const inputs = () =>
    due.splice(0, due.findLastIndex(({ at }) => at <= frame) + 1).map(({ tap }) => {
      if (!tap) return null;
      const element = surface();
      const { left, top, width, height } = element.getBoundingClientRect();
      [pressed, pressedOn] = [{ tap: { ...tap, landed: frame }, element }, null];
      return [left + Math.min(tap.x * width, width - 1), top + Math.min(tap.y * height, height - 1)];
    });
  const reportingTheBot = (call) => async (...given) => {
    try {
      return await call(...given);
    } catch (error) {
      if (error instanceof BotFault) return { botFault: error.message };
      throw error;
    }
  };

  window.__nightloopBots = bots;
  calls.installBot = reportingTheBot((given) => {
    setup = given;
    wobble = seeded(setup.seed, 2);
    const make = () => {
      const baseline = setup.baseline ? maker(setup.baseline) : undefined;
      return asBot(() => maker(setup.bot)({ limits: { ...setup.limits }, baseline }));
    };
    decide = audit ? audit.around(0, see, make) : make();
    if (typeof decide !== "function") throw new BotFault(`${setup.bot}: bot() must return a function of (view, hand)`);
    return {};
  });
  calls.advance = reportingTheBot(async (most, hasControls) => {
    isPlaying = hasControls;
    if (!isPlaying) due.splice(due[0]?.tap ? 0 : 1); // but for the release of a press that has landed
    const [first, ticks, tap] = [frame, [], landed()];
    let over = "";
    const visit = () => {
      over = ask("over") || "";
      const sight = see();
      // An audit compares games by what the eyes saw, of which state() may hold only a part.
      const state = setup.keepsStates && !audit ? ask("state", null) : null;
      const tick = { score: ask("score"), state: setup.keepsStates ? (state === null ? sight : stringify(state)) : "null" };
      if (!over && frame < setup.cap) tick.choice = audit ? audit.around(frame, see, () => react(sight)) : react(sight);
      ticks.push(tick);
    };
    await stepUntil((ms) => {
      frame = first + Math.round(ms / setup.frameMs);
      if (frame === visited) return false;
      visited = frame;
      visit();
      return over || frame >= setup.cap || due[0]?.at <= frame;
    }, most * setup.frameMs);
    const struck = over ? ask("struck", null) : null;
    return {
      ticks,
      tap,
      over: over && (typeof over === "string" ? over : "game over"),
      death: struck === null || struck === undefined ? null : known.has(struck) ? "seen" : "unseen",
      neededPaint: window.__nightloopNeededPaint?.() ?? false,
      inputs: over ? [] : inputs(),
    };
  });
})();
