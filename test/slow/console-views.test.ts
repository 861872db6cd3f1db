import { expect, it, onTestFinished } from 'vitest';
import { widths } from '../console/browser.ts';
import { showView, startBusyServer, views } from '../console/busy-server.ts';
import { expectAccessible, open } from '../console/tab.ts';
import { scratchFolder } from '../support/sluice.ts';

/** By how many pixels the page, or the dialog on it, could be scrolled sideways. */
const overflow = (page) =>
  page
    .locator('html, dialog')
    .evaluateAll((all) => Math.max(...all.map((each) => each.scrollWidth - each.clientWidth)));

it('fits every view of a busy server on any screen, and axe finds nothing serious', async () => {
  const server = await startBusyServer(await scratchFolder());
  onTestFinished(server.stop);
  const { page, textOf } = await open(server.consoleLink);
  await textOf().toContain('Live');
  for (const [name, view] of Object.entries(views)) {
    await showView(page, view);
    for (const width of widths) {
      await page.setViewportSize({ width, height: 860 });
      expect.soft(await overflow(page), `${name} at ${width} px`).toBeLessThanOrEqual(0);
      // Axe is slow, so it sees each layout, and each theme, once.
      if (width === 900) continue;
      await page.emulateMedia({ colorScheme: width === 390 ? 'dark' : 'light' });
      await expectAccessible(page);
    }
  }
});
