import { useLayoutEffect, useState } from 'preact/hooks';

/** Where the page is, as `#/view/id?query`. A link to it can be shared or reloaded. */
export interface Route {
  view: string;
  id: string | undefined;
  query: Query;
}

export type Query = Record<string, string | undefined>;

/** Ids and queue names hold nothing that a URL would encode. */
export function href(view: string, id?: string, query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  const search = given.length > 0 ? `?${new URLSearchParams(given)}` : '';
  return `#/${view}${id ? `/${id}` : ''}${search}`;
}

export function useRoute(): Route {
  const [, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    followers.add(setHash);
    addEventListener('hashchange', tellFollowers);
    return () => followers.delete(setHash);
  }, []);
  return currentRoute();
}

/**
 * Changes part of the address's query, and leaves out what is set to `undefined`. A listing goes
 * back to its first page unless `keepsPage` is set. With `replaces`, as for each key that is typed,
 * Back skips the address that it had.
 */
export function setQuery(changes: Query, how: { replaces?: boolean; keepsPage?: boolean } = {}) {
  const { view, id, query } = currentRoute();
  const firstPage = how.keepsPage ? {} : { page: undefined, cursor: undefined };
  const address = href(view, id, { ...query, ...firstPage, ...changes });
  if (address === location.hash) return;
  if (how.replaces) history.replaceState(history.state, '', address);
  else history.pushState(null, '', address);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** One listener tells them all, so that no part of the page is drawn for another's address. */
const followers = new Set<(hash: string) => void>();

function tellFollowers(): void {
  for (const follow of followers) follow(location.hash);
}

function currentRoute(): Route {
  const [, view = 'queues', id, search] =
    /^#\/(\w+)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(location.hash) ?? [];
  return { view, id, query: Object.fromEntries(new URLSearchParams(search)) };
}
