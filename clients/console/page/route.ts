import { useEffect, useState } from 'preact/hooks';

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
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const [, view = 'queues', id, search] = /^#\/(\w+)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(hash) ?? [];
  return { view, id, query: Object.fromEntries(new URLSearchParams(search)) };
}
