import { pages } from '../../clients/sdk/api.ts';

/** The bodies of all the pages of a listing. `path` has a query already. */
export async function everyPage(caller, path) {
  const read = async (cursor) => {
    const query = cursor ? `&cursor=${encodeURIComponent(cursor)}` : '';
    const { status, body, text } = await caller.get(path + query);
    if (status !== 200) throw new Error(`${status}: ${text}`);
    return body;
  };
  const bodies = [];
  for await (const body of pages(read)) bodies.push(body);
  return bodies;
}
