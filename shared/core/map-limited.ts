import pMap from 'p-map';

/** Maps a list, `concurrency` items at a time. Like `settle`, it fails only once all have ended. */
export async function mapLimited<Item, Result>(
  items: Iterable<Item>,
  concurrency: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return pMap(items, work, { concurrency, stopOnError: false }).catch(
    ({ errors }: AggregateError) => Promise.reject(errors[0]),
  );
}
