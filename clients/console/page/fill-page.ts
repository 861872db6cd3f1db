export interface Page<Row> {
  rows: Row[];
  nextCursor?: string;
}

/** Bounds what a listing costs when few of its rows are the viewer's, or match. */
const maxRequests = 12;

/** The API's filtered pages may be short or empty. This follows them until it has `wanted` rows. */
export async function fillPage<Row>(
  wanted: number,
  from: string | undefined,
  list: (cursor: string | undefined) => Promise<Page<Row>>,
): Promise<Page<Row>> {
  const rows: Row[] = [];
  let nextCursor = from;
  for (let requests = 0; requests < maxRequests; requests++) {
    const page = await list(nextCursor);
    rows.push(...page.rows);
    nextCursor = page.nextCursor;
    if (!nextCursor || rows.length >= wanted) break;
  }
  return { rows, nextCursor };
}
