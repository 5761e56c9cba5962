const $ = (selector) => document.querySelector(selector);
const button = (name) => $(`[data-do=${name}]`);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const row = (cells, tag = "td") => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
const plural = (number, unit) => `${number.toLocaleString("en")} ${unit}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(share * 100)}%`;
const dollars = (usd = 0) => `$${usd.toFixed(usd && usd < 0.01 ? 6 : usd && usd < 1 ? 4 : 2)}`;
let shown = {};

// One at a time, or a pause could overtake the autoplay that it is meant to end.
let sending = Promise.resolve();
function send(order) {
  const post = () => fetch("order", { method: "POST", body: JSON.stringify(order), keepalive: true });
  sending = sending.then(post).catch(lost);
}

let hasEnded = false;
function showEnd(words) {
  if (hasEnded) return;
  hasEnded = true;
  events.close();
  $("#status").textContent = words;
  $("#status").className = "trouble";
  for (const control of document.querySelectorAll("button")) control.disabled = true;
}
const lost = () => showEnd("Nightloop is not answering. If it is still running, reload this page.");

function fact(value) {
  if (Array.isArray(value) && value.length && value.every(Array.isArray)) {
    const width = Math.max(...value.flat().map((cell) => `${cell}`.length));
    const lines = value.map((line) => line.map((cell) => `${cell}`.padStart(width)).join(" "));
    return make("div", { className: "grid" }, lines.join("\n"));
  }
  if (Array.isArray(value)) return value.map((item) => JSON.stringify(item)).join(" ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

function showOptions({ options = [], position }) {
  const names = [...new Set(options.flatMap((option) => Object.keys(option.facts)))];
  const pick = ({ id }) => {
    const play = () => send({ do: "pick", option: id, position });
    // On the press: in autoplay, the button is gone by the release. A key's click has no detail.
    return make("button", { onpointerdown: (e) => e.button || play(), onclick: (e) => e.detail || play() }, id);
  };
  const hadFocus = $("#options").contains(document.activeElement);
  $("#now").hidden = !options.length;
  $("#options").replaceChildren(
    row(["play", ...names.map((name) => name.replaceAll("_", " "))], "th"),
    ...options.map((option) => row([pick(option), ...names.map((name) => fact(option.facts[name]))])),
  );
  $("#pad").replaceChildren(...options.map(pick));
  if (hadFocus) $("#options button")?.focus({ preventScroll: true });
}

function showLast({ last, player }) {
  $("#last").hidden = !last;
  if (!last) return $("#verdict").replaceChildren();
  $("#verdict").className = last.by === "baseline" ? "substitute" : "";
  $("#verdict").textContent = {
    player: `${player} chose ${last.choice}.`,
    person: `You played ${last.choice}.`,
    baseline: `The baseline played ${last.choice} in place of an invalid answer: ${last.invalid}`,
  }[last.by];
  const confidence = last.confidence === null ? "not given" : percent(last.confidence);
  const latency = `${Math.round(last.latency_ms)} ms`;
  $("#measures").textContent = last.by === "player" ? `Confidence ${confidence} · latency ${latency}` : "";
  $("#weighed").hidden = !last.probabilities;
  const weights = Object.entries(last.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  $("#probabilities").replaceChildren(
    ...weights.map(([id, share]) => {
      const bar = make("div", { className: "bar" });
      bar.style.width = percent(share);
      return Object.assign(row([id, bar, percent(share)]), { className: id === last.choice ? "chosen" : "" });
    }),
  );
}

// The page holds each one, so that its link still works when Nightloop has ended.
function linkReplay({ path, html }) {
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  const name = path.split("/").at(-1);
  $("#replays").firstChild.after(make("a", { href, target: "_blank", rel: "noreferrer", title: path }, name));
  $("#replays").hidden = false;
}

function status({ end, replay, trouble, note, thinking, left, player, unit, provider, consent, by_hand }) {
  if (trouble) return note;
  if (end) return `The game has ended: ${end}.${replay ? ` Its replay is ${replay}` : ""}`;
  const more = left ? `${plural(left, unit)} to go.` : "";
  if (by_hand) return `You have the controls. Autoplay hands them back to ${player}.`;
  if (thinking && (provider || !left)) return `${player} is deciding, and the game holds. ${more}`;
  if (left) return `Playing. ${more}`;
  return note || (provider && !consent ? "Waiting for your consent, or your own move." : "Ready.");
}

function show(panel) {
  if (!panel.game) return;
  const { provider, consent, player, unit, kind } = panel;
  const [usd, ledger, limit] = panel.money ?? [];
  const isBusy = panel.thinking || panel.left > 0;
  const texts = {
    title: `${panel.game}, played by ${player}`,
    seed: panel.seed,
    score: panel.score.toLocaleString("en"),
    ticks: panel.ticks.toLocaleString("en"),
    "by-person": panel.by_person,
    substituted: panel.substituted,
    dropped: panel.dropped,
    usd: dollars(usd),
    ledger: `${dollars(ledger)} of ${dollars(limit)}`,
    status: status(panel),
    hint: kind === "turns"
      ? "To play yourself, pick an option or press an arrow. Click the game to send it other keys and clicks."
      : "To play yourself, click the game, and then use keys or clicks.",
    "consent-words": consent
      ? `Each position that ${player} decides is sent to ${provider}.`
      : `To play, ${player} needs the rules, your policy and each position sent to ${provider}. Requests are charged.`,
  };
  for (const [id, text] of Object.entries(texts)) {
    if ($(`#${id}`).textContent !== `${text}`) $(`#${id}`).textContent = text;
  }
  document.title = texts.title;
  $("#status").className = panel.trouble ? "trouble" : "";
  $("#substituted").className = panel.substituted ? "substitute" : "";
  for (const part of document.querySelectorAll("[data-for]")) {
    part.hidden = part.dataset.for === "provider" ? !provider : part.dataset.for !== kind;
  }
  button("consent").hidden = consent;
  button("withdraw").hidden = !consent;
  button("step").disabled = button("autoplay").disabled = Boolean((isBusy && !panel.by_hand) || panel.end || (provider && !consent));
  button("pause").disabled = !isBusy;
  if (!shown.game) button("autoplay").textContent = `Autoplay ${plural(panel.autoplay, unit)}`;
  if (panel.seed !== shown.seed) $("[name=seed]").value = panel.seed;
  if (panel.position !== shown.position) {
    showOptions(panel);
    showLast(panel);
    const notes = Object.entries(panel.notes ?? {});
    $("#noted").hidden = !notes.length;
    $("#notes").replaceChildren(...notes.map(([name, value]) => row([name.replaceAll("_", " "), fact(value)])));
  }
  shown = panel;
}

const events = new EventSource("events");
events.addEventListener("panel", ({ data }) => show(JSON.parse(data)));
events.addEventListener("picture", ({ data }) => ($("#game").src = `data:image/jpeg;base64,${data}`));
events.addEventListener("replay", ({ data }) => linkReplay(JSON.parse(data)));
events.addEventListener("end", ({ data }) => showEnd(JSON.parse(data)));
events.onerror = lost;

for (const control of document.querySelectorAll("[data-do]")) control.onclick = () => send({ do: control.dataset.do });
// It takes the place of the button that withdraws, so a double click on that would end on it.
button("consent").onclick = ({ detail }) => detail > 1 || send({ do: "consent" });
$("[name=seed]").oninput = ({ target }) => target.setCustomValidity(target.value > 2 ** 52 ? "That is too large." : "");
$("form").onsubmit = (event) => {
  event.preventDefault();
  send({ do: "reset", seed: Number($("[name=seed]").value) });
  $("#game").focus({ preventScroll: true }); // or the game's keys would be typed into the box
};
$("#game").onpointerdown = ({ button, offsetX, offsetY, target }) => {
  // The picture keeps its shape, so it may not fill its box.
  const { clientWidth, clientHeight, naturalWidth, naturalHeight } = target;
  const scale = Math.min(clientWidth / naturalWidth, clientHeight / naturalHeight);
  const x = 0.5 + (offsetX - clientWidth / 2) / (scale * naturalWidth);
  const y = 0.5 + (offsetY - clientHeight / 2) / (scale * naturalHeight);
  // In a turn game, the first click only gives the game the keyboard.
  if (button !== 0 || (shown.kind === "turns" && document.activeElement !== target)) return;
  if ([x, y].every((part) => part >= 0 && part <= 1)) send({ do: "tap", x, y });
};
addEventListener("keydown", (event) => {
  const key = event.key === " " ? "Space" : event.key;
  if (key === "Escape") return send({ do: "pause" });
  const isEditing = event.target.matches("input") && !/^Arrow(Up|Down)$/.test(key);
  if (event.ctrlKey || event.metaKey || event.altKey || isEditing || event.target.matches(".scroll")) return;
  const isForTheGame = event.target === $("#game") && /^(Space|Enter|[a-zA-Z0-9])$/.test(key);
  if (!isForTheGame && !key.startsWith("Arrow")) return;
  event.preventDefault();
  if (event.repeat && shown.kind === "frames") return; // a held key is one press
  $("#game").focus({ preventScroll: true });
  send({ do: "key", key });
});
document.addEventListener("visibilitychange", () => document.hidden && send({ do: "hidden" }));
// A page that is kept for the back button would keep its stream, and so its consent.
addEventListener("pagehide", () => events.close());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
