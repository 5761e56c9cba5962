// Breaks a copy of the page, and fails unless the spec notices each time.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const BUGS = {
  "the search ignores its text": ['$("input").value', '""'],
  "Add does nothing": ["button.onclick", "button.onended"],
  "the total is wrong": ["sum + tea.cents", "sum + tea.cents + 1"],
};

function passes(folder, seed) {
  const env = { ...process.env, NIGHTLOOP_SEED: String(seed) };
  const ran = spawnSync(resolve("node_modules/.bin/playwright"), ["test"], { cwd: folder, env });
  if (ran.error) throw ran.error;
  return ran.status === 0;
}

function problem(folder) {
  for (const name of fs.readdirSync(".").filter((name) => /\.(ts|html|json)$/.test(name))) {
    fs.copyFileSync(name, join(folder, name));
  }
  fs.symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  // On a seed that fails anyway, a flake would pass for a catch.
  const seed = [...Array(10).keys()].find((seed) => passes(folder, seed));
  if (seed === undefined) return "the spec passes on none of 10 seeds";
  const page = fs.readFileSync("shop.html", "utf8");
  for (const [bug, [right, wrong]] of Object.entries(BUGS)) {
    if (!page.includes(right)) return `shop.html has changed, so this cannot be planted: ${bug}`;
    fs.writeFileSync(join(folder, "shop.html"), page.replace(right, wrong));
    if (passes(folder, seed)) return `the spec still passes when ${bug}`;
  }
}

const folder = fs.mkdtempSync(join(tmpdir(), "guard-"));
try {
  const found = problem(folder);
  if (found) {
    console.error(found);
    process.exitCode = 1;
  }
} finally {
  fs.rmSync(folder, { recursive: true });
}
