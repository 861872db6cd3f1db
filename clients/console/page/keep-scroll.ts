/**
 * Gives Back, Forward and a reload the scroll position that they had. The browser would try before
 * the data has loaded, while the page is too short. Call it before the page is first drawn, so that
 * it reads each position before the next view replaces it.
 */
export function keepScroll(): void {
  history.scrollRestoration = 'manual';
  let shown = currentEntry();
  /** The position that the page is not yet long enough for. */
  let wanted: number | undefined;

  const growth = new ResizeObserver(() => {
    if (wanted === undefined) return;
    scrollTo(0, wanted);
    if (Math.abs(scrollY - wanted) < 1 && !document.querySelector('.loading')) letGo();
  });
  function letGo() {
    wanted = undefined;
    growth.disconnect();
  }
  function restore(otherwise: number) {
    letGo();
    wanted = Number(sessionStorage.getItem(shown.id) ?? otherwise);
    growth.observe(document.body);
  }
  const save = () => sessionStorage.setItem(shown.id, String(wanted ?? scrollY));

  addEventListener('hashchange', () => {
    save();
    const left = shown;
    shown = currentEntry();
    // A new page or filter of the same view stays where it is, and another view starts at its top.
    restore(shown.path === left.path ? scrollY : 0);
  });
  addEventListener('pagehide', save);
  for (const input of ['wheel', 'pointerdown', 'keydown']) {
    addEventListener(input, letGo, { passive: true });
  }
  restore(0);
}

/** One address may stand in the tab's history many times, so each entry is given an id. */
function currentEntry(): { id: string; path: string | undefined } {
  if (!history.state) history.replaceState(`scroll-${crypto.randomUUID()}`, '');
  return { id: history.state, path: location.hash.split('?')[0] };
}
