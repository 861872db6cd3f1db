import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { JsonRecords } from '../../clients/what-if/log/json-records.ts';
import { readLog } from '../../clients/what-if/log/read-log.ts';
import { scratchFolder } from '../support/sluice.ts';

async function read(content, options = {}) {
  const path = join(await scratchFolder(), 'log');
  await writeFile(path, content);
  const log = await readLog([path], options);
  return Array.from({ length: log.size }, (_, i) => [log.arrivedAt.at(i), log.runMs.at(i)]);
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
  ['{"jobs": [\n', /ends before its list/],
  ['\n{"queryId":"a","sta', /line 2: this record is cut off/],
  [gzipSync(`start,run_s\n${at},1`).subarray(0, 25), /gzip file is cut off/],
])('refuses fault %# with its cause', async (content, cause) => {
  await expect(read(content)).rejects.toThrow(cause);
});

it('cuts a page into its jobs wherever its chunks end', () => {
  const jobs = [{ sql: 'a"}b\\' }, { list: [{}] }];
  const page = JSON.stringify({ jobs, nextCursor: 'c' }, null, 2);
  for (let length = 1; length <= page.length; length++) {
    const found = [];
    const records = new JsonRecords((text) => found.push(JSON.parse(text)));
    for (let at = 0; at < page.length; at += length) records.write(page.slice(at, at + length));
    records.end();
    expect(found).toEqual([...jobs, { jobs: [], nextCursor: 'c' }]);
  }
});

it.each([
  ['2027-03-28 02:30:00', 'came never in Europe/Paris'],
  ['2027-10-31 02:30:00', 'came twice in Europe/Paris'],
])('refuses %s, when the clocks changed', async (time, cause) => {
  await expect(read(`start,run_s\n${time},1`, { timeZone: 'Europe/Paris' })).rejects.toThrow(cause);
});

it('reads a source, tags and an expected time, which frees a query from its logged queue', async () => {
  const path = join(await scratchFolder(), 'log');
  const rows = ['1,1,dbt,"[a, b]",1500,q', '2,1,,"[""c""]",0,q', '3,1,,[],,q'];
  await writeFile(path, ['start_s,run_s,Source,client_tags,expected_ms,queue', ...rows].join('\n'));
  const log = await readLog([path]);
  expect([0, 1, 2].map((i) => [log.expectedSeconds.at(i), log.traitsOf(i)])).toEqual([
    [1.5, { source: 'dbt', tags: ['a', 'b'] }],
    [0, { tags: ['c'] }],
    [Number.NaN, { tags: [], queue: 'q' }],
  ]);
});
