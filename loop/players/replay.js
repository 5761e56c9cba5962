const find = (selector) => document.querySelector(selector);
const make = (tag, text = "") => Object.assign(document.createElement(tag), { textContent: text });
const say = (selector, ...parts) => (find(selector).textContent = parts.filter(Boolean).join(" "));
const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 3 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const bytes = Uint8Array.from(atob(find("#packed").textContent), (letter) => letter.charCodeAt(0));
const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const [trace, { painter, unit }] = await new Response(unpacked).json();
const { ticks } = trace;
const [isFrames, last] = [trace.kind === "frames", Math.max(ticks.length - 1, 0)];
const noun = isFrames ? "frame" : unit;
const [canvas, image, scrubber] = ["canvas", "img", "#scrubber"].map(find);
const taps = trace.notes.taps ?? [];
let draw, timer;

function introduce() {
  const cost = trace.usd && `It cost $${trace.usd.toFixed(4)}.`;
  const ending = trace.finished ? `It ended: ${trace.end}` : `Unfinished, ${trace.end || "cut off"}`;
  say("#summary", `Score ${number(trace.score)} after ${counted(last, noun)}.`, ending.replace(/\.?$/, "."), cost);
  const byPerson = ticks.filter((tick) => tick.by === "person").length;
  const taken = taps.filter((tap) => tap.taken_by);
  const warnings = [
    trace.substitutions && `The baseline made ${counted(trace.substitutions, "move")} in place of invalid answers.`,
    byPerson && `A person made ${counted(byPerson, "move")}.`,
    taken.length && `${counted(taken.length, "tap")} landed on something that lay over the game.`,
    trace.notes.death === "unseen" && !byPerson && "The player had never seen what it hit.",
    ...trace.errors.map((error) => `The page threw ${error}`),
  ];
  find("#warnings").textContent = warnings.filter(Boolean).join("\n");
  const marked = [...ticks.flatMap((tick, index) => (tick.by ? [index] : [])), ...taken.map((tap) => tap.landed)];
  for (const share of new Set(marked.map((index) => ((100 * index) / last).toFixed(1)))) {
    find("#marks").appendChild(make("i")).style.left = `${share}%`;
  }
}

function showBoard(index) {
  if (painter) {
    try {
      draw ??= new Function(`${painter}\n; return draw;`)();
      draw(canvas, structuredClone(ticks[index].state));
      canvas.hidden = false;
      return say("figcaption");
    } catch (error) {
      canvas.hidden = true;
      return say("figcaption", `The replay script cannot draw this state: ${error}`);
    }
  }
  let at = index;
  while (at >= 0 && !ticks[at].picture) at -= 1;
  image.hidden = at < 0;
  if (at >= 0) image.src = `data:image/jpeg;base64,${ticks[at].picture}`;
  say("figcaption", at < 0 ? "There is no picture yet." : at < index && `The picture is from ${noun} ${number(at)}.`);
}

function showOptions({ options = [], choice, probabilities }) {
  const names = [...new Set(options.flatMap((option) => Object.keys(option.facts ?? {})))];
  const text = (fact) => {
    if (Array.isArray(fact)) return fact.map(text).join(fact.some(Array.isArray) ? "\n" : "\u00a0");
    return typeof fact === "object" ? JSON.stringify(fact) : `${fact ?? ""}`;
  };
  const row = (tag, cells) => {
    const made = make("tr");
    made.append(...cells.filter((cell) => cell !== undefined).map((cell) => make(tag, cell)));
    return made;
  };
  const rows = options.map(({ id, facts = {} }) => {
    const share = probabilities && `${Math.round(100 * probabilities[id])}%`;
    const made = row("td", [id, share, ...names.map((name) => text(facts[name]))]);
    return Object.assign(made, { className: id === choice ? "chosen" : "" });
  });
  const head = row("th", ["option", probabilities && "probability", ...names.map((name) => name.replaceAll("_", " "))]);
  find("table").replaceChildren(...(rows.length ? [head, ...rows] : []));
  find("#options").scrollTop = (find(".chosen")?.offsetTop ?? 0) - find("#options").clientHeight / 2;
  find("#caveat").hidden = !probabilities;
}

function describe({ choice, by, invalid }, index) {
  if (index === last && !choice) return trace.finished ? `The end: ${trace.end}.` : "The game stands here.";
  if (by === "baseline") return `The baseline chose ${choice}, since ${trace.player}'s answer was invalid: ${invalid}`;
  if (by === "person") return `A person played ${choice}.`;
  if (!isFrames) return `${trace.player} chose ${choice}.`;
  const tap = taps.findLast(({ decided }) => decided <= index);
  const taken = tap?.taken_by ? `, on ${tap.taken_by}` : "";
  return tap ? `Last tap: decided at frame ${tap.decided}, landing at ${tap.landed}${taken}.` : "No tap yet.";
}

function show(wanted) {
  const index = (scrubber.value = Math.min(Math.max(wanted, 0), last));
  const tick = ticks[index];
  say("#where", `After ${number(index)} of ${counted(last, noun)}: score ${number(tick.score)}`);
  say("#move", describe(tick, index));
  find("#move").className = tick.by ? "wary" : "";
  say(
    "#measures",
    `${(tick.ms / 1000).toFixed(2)} s of the game's time.`,
    "confidence" in tick && `Confidence ${Math.round(100 * tick.confidence)}%.`,
    "latency_ms" in tick && `Answered in ${number(tick.latency_ms)} ms.`,
    tick.usd && `$${tick.usd.toFixed(6)}.`,
  );
  say("#state", JSON.stringify(tick.state));
  showBoard(index);
  showOptions(tick);
}

function stop() {
  timer = cancelAnimationFrame(timer);
  say("#play", "Play");
}

// A frames game plays at its own pace. A turn game's moves may take no time at all.
function play() {
  const msATick = isFrames ? ticks[last].ms / last : 160;
  let [place, before] = [scrubber.valueAsNumber < last ? scrubber.valueAsNumber : 0];
  const frame = (now) => {
    place += (Math.min(now - (before ?? now), 250) * find("#speed").value) / msATick;
    before = now;
    if (Math.floor(place) !== scrubber.valueAsNumber) show(Math.floor(place));
    if (place < last) timer = requestAnimationFrame(frame);
    else stop();
  };
  timer = requestAnimationFrame(frame);
  say("#play", "Pause");
}

const goTo = (index) => (stop(), show(index));
const linked = () => Number(/^#(\d+)$/.exec(location.hash)?.[1] ?? 0);
const toggle = () => (timer ? stop() : play());

introduce();
find("nav").hidden = !last;
if (ticks.length) {
  scrubber.max = last;
  scrubber.oninput = () => goTo(scrubber.valueAsNumber);
  find("#back").onclick = () => goTo(scrubber.valueAsNumber - 1);
  find("#forward").onclick = () => goTo(scrubber.valueAsNumber + 1);
  find("#play").onclick = toggle;
  addEventListener("hashchange", () => goTo(linked()));
  addEventListener("keydown", (event) => {
    const at = scrubber.valueAsNumber;
    const index = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    const isToggle = event.key === " " && !event.target.matches("button, summary");
    if (event.altKey || event.metaKey || event.target.matches("select") || (index === undefined && !isToggle)) return;
    event.preventDefault();
    if (isToggle) toggle();
    else goTo(index);
  });
  show(linked());
} else {
  find("main").hidden = true;
}
