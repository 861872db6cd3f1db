import { describe, expect, it } from 'vitest';
import { readText } from './read-text.ts';
import { at, systemLogs, tableOf } from './system-logs.ts';

const csvOf = (records) => tableOf(records).join('\n');

function drawn(records) {
  const [header, ...rows] = tableOf(records).map((row) =>
    row.map((cell) => ` ${cell.padEnd(40)} `).join('|'),
  );
  const rule = header.replace(/[^|]/g, '-').replaceAll('|', '+');
  return [header, rule, ...rows, `(${rows.length} rows)`].join('\n');
}

describe.each(Object.entries(systemLogs))('the log of %s', (_, { records, gives, page }) => {
  it.each([
    ['CSV', csvOf(records)],
    ['a data frame', csvOf(records).replace(/(?<=^|,)\d+(?=,|$)/gm, '$&.0')],
    ['a drawn table', drawn(records)],
    ['lines of JSON', records.map((record) => JSON.stringify(record)).join('\n')],
    ['one JSON document', JSON.stringify(page?.(records) ?? records, null, 2)],
  ])('is read from %s', async (_, text) => {
    const { queries, leftOut } = await readText(text);
    expect(queries).toMatchObject([{ arrivedAt: at, runMs: 1500, queue: undefined, ...gives }]);
    expect(leftOut).toBe(records.length - 1);
  });
});

const [snowflake] = systemLogs.snowflake.records;
const [redshift] = systemLogs.redshift.records;

it('says so where an export leaves out the wait that its totals include', async () => {
  const { START_TIME, WAREHOUSE_NAME, TOTAL_ELAPSED_TIME } = snowflake;
  const { notes } = await readText(csvOf([{ START_TIME, WAREHOUSE_NAME, TOTAL_ELAPSED_TIME }]));
  expect(notes).toMatch(/Run times include any wait.*Export "queued_overload_time" too/);
});

it("names the unit that it assumes, and trusts a log's own times over its system's unit", async () => {
  expect((await readText(csvOf([redshift]))).notes).toContain('read in us, as that system writes');
  const inMs = { ...redshift, elapsed_time: 5500, queue_time: 4000, end_time: at + 5500 };
  const { queries, notes } = await readText(csvOf([inMs]));
  expect(queries).toMatchObject([{ runMs: 1500 }]);
  expect(notes).toContain('read in milliseconds, as end less start shows');
});

it('takes no run time from a query that was cancelled in its queue', async () => {
  const cancelled = { ...redshift, status: 'canceled', elapsed_time: 4e6, execution_time: 0 };
  expect((await readText(csvOf([redshift, cancelled]))).neverRan).toBe(1);
});

it('says so where an export lacks the column that tells queries from other rows', async () => {
  const records = systemLogs.clickHouse.records.map(({ type, ...rest }) => rest);
  const { notes } = await readText(csvOf(records));
  expect(notes).toContain('no "type", so any rows that only announce a query are replayed');
});

it('says so where exports overlap', async () => {
  expect((await readText(csvOf([snowflake, snowflake]))).notes).toContain('replayed twice');
});
