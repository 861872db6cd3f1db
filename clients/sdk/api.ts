import type { CallOptions, Connection } from './connection.ts';
import { type Input, type Operation, type Output, operations } from './operations.ts';

/** One typed method for each route, by its name in the route table. Each gives the reply's body. */
export type Api = {
  [Name in Operation]: (
    ...args: object extends Input<Name>
      ? [input?: Input<Name>, options?: CallOptions]
      : [input: Input<Name>, options?: CallOptions]
  ) => Promise<Output<Name>>;
};

export function createApi(connection: Connection): Api {
  const method =
    (name: Operation) =>
    async (input: Input<Operation> = {}, options?: CallOptions) =>
      (await connection.call(name, input, options)).body;
  return Object.fromEntries(operations.map((name) => [name, method(name)])) as Api;
}

/** Each page of a listing: `pages((cursor) => api.listJobs({ cursor }))`. */
export async function* pages<Page extends { nextCursor?: string }>(
  list: (cursor: string | undefined) => Promise<Page>,
): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    yield page;
    cursor = page.nextCursor;
  } while (cursor);
}
