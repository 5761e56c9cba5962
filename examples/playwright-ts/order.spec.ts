import { expect, test } from "./fixtures";

test("a customer finds a tea and puts it in the basket", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("searchbox").fill("green");
  await page.getByRole("button", { name: "Search" }).click();
  await page.waitForTimeout(300);
  expect(await page.getByRole("listitem").count()).toBe(2);

  await page.getByRole("button", { name: "Add" }).first().click();
  await page.waitForTimeout(300);
  expect(await page.getByRole("status").textContent()).toBe("Green Sencha: $6.50");
});
