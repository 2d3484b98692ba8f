import { expect, test } from '@playwright/test';

test('lists the books', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByRole('listitem').first()).toHaveText('Middlemarch');
});
