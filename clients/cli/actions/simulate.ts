import { statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { configSchema } from '../../../shared/config/config.ts';
import { readConfigFile } from '../../../shared/config/config-file.ts';
import { share } from '../../../shared/core/quantities.ts';
import { type ChosenColumns, keyOf } from '../../what-if/log/layout.ts';
import { fields } from '../../what-if/log/log-format.ts';
import { type LogOptions, readLog } from '../../what-if/log/read-log.ts';
import { pageOf } from '../../what-if/page/page.ts';
import { maxConfigs } from '../../what-if/page/style.ts';
import type { GroupsByUser } from '../../what-if/replay/lease-drafter.ts';
import type { Report } from '../../what-if/report/report.ts';
import { queries } from '../../what-if/report/wording.ts';
import { type Candidate, simulate } from '../../what-if/simulate.ts';
import { Failure } from '../failure.ts';
import { note, StatusLine, show } from '../terminal.ts';
import { terminalReport } from './simulate-report.ts';

type Options = LogOptions & {
  config?: string[];
  group?: string[];
  column?: string[];
  users?: number;
  html?: string;
  json?: boolean;
};

/** A replay that is over by then shows no progress. */
const quietMs = 500;

export async function simulateCommand(paths: string[], options: Options): Promise<void> {
  const { config: files = [], html, users } = options;
  if (html !== undefined && [...paths, ...files].some((path) => isSameFile(path, html))) {
    throw new Failure(`--html: ${html} is one of the inputs. Name another file.`);
  }
  const report = await replayWithProgress(paths, candidatesOf(files), options);
  show(options, report, () => terminalReport(report, users));
  if (html === undefined) return;
  writeFileSync(html, pageOf(report, users));
  note(`Wrote ${html}.`);
}

async function replayWithProgress(
  paths: string[],
  candidates: Candidate[],
  options: Options,
): Promise<Report> {
  const groups = groupsOf(options.group ?? []);
  const columns = options.column && columnsOf(options.column);
  const needsZone = candidates.some(({ config }) => config.rules.some(({ when }) => when.timeZone));
  const status = new StatusLine();
  let nextAt = performance.now() + quietMs;
  const tell = (message: () => string) => {
    if (performance.now() < nextAt) return;
    nextAt = performance.now() + 100;
    status.update(message());
  };
  try {
    const onProgress = (read: number) => tell(() => `Reading: ${queries(read)}`);
    const log = await readLog(paths, { ...options, columns, needsZone, onProgress });
    return simulate(log, candidates, {
      groups,
      onProgress: (name, done) => tell(() => `Replaying ${name}: ${share(done / log.size)}`),
    });
  } finally {
    status.clear();
  }
}

function candidatesOf(files: string[]): Candidate[] {
  if (files.length === 0) return [{ name: 'built-in', config: configSchema.parse({}) }];
  if (files.length > maxConfigs) throw new Failure(`--config: give ${maxConfigs} at most.`);
  const namesDiffer = new Set(files.map((file) => basename(file))).size === files.length;
  return files.map((file) => ({
    name: namesDiffer ? basename(file) : file,
    config: readConfigFile(file),
  }));
}

function groupsOf(lists: string[]): GroupsByUser {
  const groups: GroupsByUser = new Map();
  for (const list of lists) {
    const [, group, members] = /^([^=]+)=(.+)$/.exec(list) ?? [];
    if (!group || !members) throw new Failure(`--group: write "${list}" like etl=ann,bob.`);
    for (const user of members.split(',').map((name) => name.trim())) {
      groups.set(user, [...(groups.get(user) ?? []), group.trim()]);
    }
  }
  return groups;
}

function columnsOf(pairs: string[]): ChosenColumns {
  const columns: ChosenColumns = {};
  for (const pair of pairs) {
    const [, name = '', heading] = /^([^=]+)=(.*)$/.exec(pair) ?? [];
    const field = fields.find((each) => keyOf(each) === keyOf(name));
    if (!field) {
      throw new Failure(
        `--column: write "${pair}" like user=login, for one of ${fields.join(', ')}.`,
      );
    }
    columns[field] = [...(columns[field] ?? []), ...(heading ? [heading] : [])];
  }
  return columns;
}

function isSameFile(...paths: [string, string]): boolean {
  const [a, b] = paths.map((path) => statSync(path, { throwIfNoEntry: false, bigint: true }));
  return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
}
