// The shop's back end, behaving as staging does. NIGHTLOOP_SEED replays a run.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test as base } from "@playwright/test";

export { expect } from "@playwright/test";

const TEAS = [
  { name: "Green Sencha", cents: 650 },
  { name: "Green Jasmine", cents: 720 },
  { name: "Black Assam", cents: 540 },
];

function happens(event: string, chance: number): boolean {
  const hash = createHash("sha256").update(`${process.env.NIGHTLOOP_SEED ?? 0} ${event}`);
  return hash.digest().readUInt32BE() / 2 ** 32 < chance;
}

function answer(url: URL, basket: typeof TEAS): unknown {
  const text = url.searchParams.get("q") ?? "";
  if (url.pathname === "/api/search") {
    const teas = happens("promotion", 0.2) ? [...TEAS].reverse() : TEAS;
    return teas.filter((tea) => tea.name.toLowerCase().includes(text.toLowerCase()));
  }
  if (url.pathname === "/api/add") basket.push(...TEAS.filter((tea) => tea.name === text));
  return basket;
}

export const test = base.extend({
  baseURL: async ({}, use) => {
    const basket: typeof TEAS = [];
    const server = createServer((request, response) => {
      const url = new URL(request.url ?? "/", "http://127.0.0.1");
      if (!url.pathname.startsWith("/api/")) {
        response.setHeader("Content-Type", "text/html; charset=utf-8");
        response.end(readFileSync(join(__dirname, "shop.html")));
        return;
      }
      const body = JSON.stringify(answer(url, basket));
      setTimeout(() => response.end(body), happens(url.pathname, 0.15) ? 1000 : 0);
    });
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    server.close();
    server.closeAllConnections();
  },
});
