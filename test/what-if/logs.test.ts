import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { JsonRecords } from '../../clients/what-if/log/json-records.ts';
import { readText } from './read-text.ts';

async function read(content, options = {}) {
  const { queries } = await readText(content, options);
  return queries.map(({ arrivedAt, runMs }) => [arrivedAt, runMs]);
}

const at = Date.parse('2027-01-14T13:00:05Z');
const dremio = { queryId: 'a', start: at - 9, queryEnqueued: at, executionPlanningStart: at + 40 };

it.each([
  ['\ufeffStart Time,Run (ms)\r\n2027-01-14T14:00:05+01:00,1500\r\n,\r\n'],
  ['sep=;\nWeekly report\n\nstart;run_s\n14.01.2027 13:00:05;1,5\n'],
  ['start\tduration\n1/14/27 1:00:05 PM\t0:00:01.5'],
  ['start,run\n"Jan 14, 2027 13:00:05","1,500"', { durationUnit: 'ms', decimal: 'point' }],
  [
    'submitted,started,end\n2027-01-14 08:00:05,2027-01-14 08:00:06,2027-01-14 08:00:07.5',
    { timeZone: 'America/New_York' },
  ],
  [`start,duration_ms,executions,Runs,WAITS\n${at},1500,40,2,1`],
  [`created,started,end,elapsed_ms\n${at},${at + 500},${at + 2000},2000`],
  [gzipSync(`start,duration,wait\n${at / 1000},2s,500ms`)],
  [Buffer.from(`\ufeffstart,run_ms\n${at},1500`, 'utf16le')],
  [Buffer.from(`start,run_ms\n${at},1500`, 'utf16le'), { encoding: 'utf-16' }],
  [`start_hour,start_time,run_day,run_time\n13,${at},4,PT1.5S`],
  [`Start Time,viewer,query_time_sec\n${at},ann,1.5`],
  [`end,run_ms,wait_ms\n${at + 2000},1500,500`],
  [`start,end,elapsed,wait\n${at},${at + 2000},2000000,500000`],
  ['start,run_s\n2027-01-14 14:00:05 Europe/Paris,1.5'],
  ['start,run_s\n2027-01-14 14:00:05 CET,1.5', { timeZone: 'Europe/Paris' }],
  [`| start | run_s |\n|---|--:|\n| ${at} | 1.500 |\n`],
  [`start|run_s\n${at}|1.5\n(1 row) \n`],
  [JSON.stringify({ rows: 1, data: [{ start: at, run_s: 1.5 }], meta: [] })],
  [JSON.stringify([{ START_TIME: at, run_s: 1.5, jobs: [] }])],
  [`timestamp,took_ms\n${at + 1500},1500`, { columns: { end: ['timestamp'], run: ['took_ms'] } }],
  [
    JSON.stringify({ start: at, run_s: 9, spent: { allMillis: 2000, a_s: 0.2, b: '300ms' } }),
    { columns: { duration: ['spent.allMillis'], wait: ['spent.a_s', 'spent.b'] } },
  ],
  [JSON.stringify({ queryId: 'a', start: at, enqueuedTime: 40, finish: at + 1540 })],
  [JSON.stringify({ ...dremio, finish: at + 1540 })],
  [JSON.stringify({ ...dremio, finish: at + 1540 }).replace('}', ',"queryCost":NaN}')],
])('reads the same query from form %#', async (content, options = {}) => {
  expect(await read(content, options)).toEqual([[at, 1500]]);
});

it('sorts a log, and lets a later row settle its dates', async () => {
  expect(await read('start,run_s\n01/02/2027 13:00:05,2\n14/01/2027 13:00:05,1')).toEqual([
    [at, 1000],
    [Date.parse('2027-02-01T13:00:05Z'), 2000],
  ]);
});

it.each([
  ['start,run_s\n01/02/2027 09:00:00,1', /line 2: start "01\/02\/2027 09:00:00" .*--date-order/],
  [`start;run_s\n${at};1.234`, /line 2: run_s "1.234" could be 1.234 or 1234.*--decimal/],
  [`sql,start,run\n"a\nb",${at},1s\nc,${at},15`, /line 4: run "15" has no unit/],
  ['start,run_s\n1.79993E+12,1', /line 2: .*rounded by a spreadsheet/],
  [`start,run_s\n${at},1,5`, /line 2: it has 3 cells/],
  [`start,run_s\n${at},1\n${at},"1\n`, /line 3: a quote opens/],
  ['PK\x03\x04', /zip file or a workbook/],
  ['user,run_s\nann,1', /line 1: .*Name one `start`/],
  ['start,run_s\n2027-01-14 14:00:05 CST,1', /line 2: .*zone in letters.*--time-zone/],
  ['{"began": 1, "took": 2}', /of began, took, have no column .*--column start=/],
  [`start,run_s\n${at},1`, /no column "login"/, { columns: { user: ['login'] } }],
  [`start,end,elapsed\n${at},${at + 2},2000`, /in microseconds, not ms/, { durationUnit: 'ms' }],
  [` sql | start | run_s\n-----+-------+------\n a|b|c | 1 | 2`, /line 3: its bars do not line up/],
  ['2027-01-14 13:00:05 UTC [7] LOG:  duration: 1.5 ms', /csvlog or jsonlog/],
  ['```json\n[\n {"start": 1}', /JSON below other text/],
  ['{"jobs": [\n', /ends before its list/],
  ['\n{"queryId":"a","sta', /line 2: this record is cut off/],
  [gzipSync(`start,run_s\n${at},1`).subarray(0, 25), /gzip file is cut off/],
])('refuses fault %# with its cause', async (content, cause, options = {}) => {
  await expect(read(content, options)).rejects.toThrow(cause);
});

it('cuts a page into its jobs wherever its chunks end', () => {
  const jobs = [{ sql: 'a"}b\\' }, { list: [{}] }];
  const page = JSON.stringify({ jobs, nextCursor: 'c' }, null, 2);
  for (let length = 1; length <= page.length; length++) {
    const found = [];
    const records = new JsonRecords((text) => found.push(JSON.parse(text)));
    for (let at = 0; at < page.length; at += length) records.write(page.slice(at, at + length));
    records.end();
    expect(found).toEqual(jobs);
  }
});

it.each([
  ['2027-03-28 02:30:00', 'came never in Europe/Paris'],
  ['2027-10-31 02:30:00', 'came twice in Europe/Paris'],
])('refuses %s, when the clocks changed', async (time, cause) => {
  await expect(read(`start,run_s\n${time},1`, { timeZone: 'Europe/Paris' })).rejects.toThrow(cause);
});

it('tells the two halves of a repeated hour apart by the letters of their zones', async () => {
  const rows = ['CEST', 'CET'].map((zone) => `2027-10-31 02:30:00 ${zone},1`);
  expect(await read(['start,run_s', ...rows].join('\n'), { timeZone: 'Europe/Paris' })).toEqual([
    [Date.parse('2027-10-31T00:30:00Z'), 1000],
    [Date.parse('2027-10-31T01:30:00Z'), 1000],
  ]);
});

it('reads a member that only late records have', async () => {
  const line = (more) => `${JSON.stringify({ start: at, duration_ms: 2000, ...more })}\n`;
  const queries = await read(line().repeat(20_000) + line({ wait_ms: 500 }));
  expect(queries.at(-1)).toEqual([at, 1500]);
});

it('reads a source, tags and an expected time, which frees a query from its logged queue', async () => {
  const rows = ['1,1,dbt,"[a, b]",1500,q', '2,1,,"[""c""]",0,q', '3,1,,[],,q'];
  const { queries } = await readText(
    ['start_s,run_s,Source,client_tags,expected_ms,queue', ...rows].join('\n'),
  );
  expect(
    queries.map(({ expectedSeconds, source, tags, queue }) => [
      expectedSeconds,
      { source, tags, queue },
    ]),
  ).toEqual([
    [1.5, { source: 'dbt', tags: ['a', 'b'] }],
    [0, { tags: ['c'] }],
    [Number.NaN, { tags: [], queue: 'q' }],
  ]);
});
