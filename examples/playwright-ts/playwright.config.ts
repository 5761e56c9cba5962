import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

// With none of these, Playwright uses the browser that `playwright install` fetched.
const chosen = process.env.NIGHTLOOP_BROWSER;
const executablePath = chosen
  ? (onPath(chosen) ?? chosen)
  : (onPath("chromium-headless-shell") ?? onPath("chromium"));

export default defineConfig({
  retries: 0,
  workers: 1,
  forbidOnly: true,
  timeout: 20_000,
  expect: { timeout: 3_000 },
  reporter: "list",
  use: { actionTimeout: 3_000, launchOptions: { executablePath } },
});
