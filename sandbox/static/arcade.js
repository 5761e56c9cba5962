// One game of the arcade: a board of gems, and a dock that turns and shuffles them.
import { flatBoard, solidBoard } from "./arcade-boards.js";
import { FAULTS, QUIRKS } from "./arcade-faults.js";

const { number, mode, quirk, faults } = JSON.parse(document.querySelector("#game").textContent);
const canvas = document.querySelector("canvas");
const has = (fault) => faults.includes(fault);
const state = { turns: 0, deal: number };

const isSolid = mode === "3d" && !has("no-3d");
const isStuck = mode === "3d" && has("stuck-mode");
const draw = isStuck ? () => {} : isSolid ? solidBoard(canvas, has("blank-webgl")) : flatBoard(canvas);

function show() {
  document.querySelector("#score").textContent = `Score ${has("bad-label") ? NaN : state.turns * 10}`;
  draw(state);
}

const on = (id, act) => document.getElementById(id).addEventListener("click", () => (act(), show()));
on("turn", () => state.turns++);
on("shuffle", () => state.deal++);
on("hint", () => (state.turns = 0));
show();
QUIRKS[quirk]?.();
for (const fault of faults) FAULTS[fault]?.({ canvas, isSolid });
