/**
 * What the page signs in with. A link's key is useless once its server stops, so all tabs share it,
 * in `localStorage`. A tab's `sessionStorage` overrides that for the tab alone: with a pasted token,
 * with a key that the server has yet to accept, or with an empty text once it has signed out.
 */

const item = 'sluice';

export const takesTokens = document.documentElement.dataset.takesTokens === 'true';

export function credential(): string | null {
  return sessionStorage.getItem(item) ?? localStorage.getItem(item);
}

/** Takes the key of a link that opened this tab or is later pasted into it, and follows other tabs. */
export function followLinks(): void {
  adoptLink('/');
  addEventListener('hashchange', ({ oldURL }) => adoptLink(oldURL) && location.reload());
  addEventListener('storage', ({ key }) => {
    if (key === item && sessionStorage.getItem(item) === null) location.reload();
  });
}

/** Moves a link's key out of the address bar, and says whether there was one. */
function adoptLink(address: string): boolean {
  const key = /^#key=([\w-]+)/.exec(location.hash)?.[1];
  if (!key) return false;
  sessionStorage.setItem(item, key);
  history.replaceState(null, '', address);
  return true;
}

/** Once the server has accepted this tab's link, the other tabs may use it. Only tokens hold dots. */
export function shareLink(): void {
  const own = sessionStorage.getItem(item);
  if (!own || own.includes('.')) return;
  localStorage.setItem(item, own);
  sessionStorage.removeItem(item);
}

/** Whether other tabs use a link that this tab does not. */
export function canJoinOtherTabs(): boolean {
  return ![null, credential()].includes(localStorage.getItem(item));
}

export function joinOtherTabs(): void {
  sessionStorage.removeItem(item);
  location.reload();
}

export function signInWith(token: string): void {
  sessionStorage.setItem(item, token);
  location.reload();
}

/** A token is forgotten by its own tab, and a link by all the tabs that share it. */
export function signOut(): void {
  if (sessionStorage.getItem(item)) sessionStorage.setItem(item, '');
  else localStorage.removeItem(item);
  location.reload();
}
