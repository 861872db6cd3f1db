/** The bodies of all the pages of a listing. `path` has a query already. */
export async function everyPage(caller, path) {
  const pages = [];
  for (let cursor = ''; cursor !== undefined; ) {
    const { status, body, text } = await caller.get(path + cursor);
    if (status !== 200) throw new Error(`${status}: ${text}`);
    pages.push(body);
    cursor = body.nextCursor && `&cursor=${encodeURIComponent(body.nextCursor)}`;
  }
  return pages;
}
