/**
 * What the page signs in with. A link's key is useless once its server stops, so all tabs share
 * it. A token stays valid for longer, so only the tab that it was pasted into keeps it.
 */

const item = 'sluice';

export const takesTokens = document.documentElement.dataset.takesTokens === 'true';

export function credential(): string | null {
  return sessionStorage.getItem(item) ?? localStorage.getItem(item);
}

/** Moves a link's key out of the address bar, and says whether there was one. */
export function adoptLink(): boolean {
  const key = /^#key=([\w-]+)/.exec(location.hash)?.[1];
  if (!key) return false;
  sessionStorage.removeItem(item);
  localStorage.setItem(item, key);
  history.replaceState(null, '', '/');
  return true;
}

export function signInWith(token: string): void {
  sessionStorage.setItem(item, token);
  location.reload();
}

export function signOut(): void {
  sessionStorage.removeItem(item);
  localStorage.removeItem(item);
  location.reload();
}
