import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readLog } from '../../clients/what-if/log/read-log.ts';
import { logNotes } from '../../clients/what-if/report/notes.ts';
import { scratchFolder } from '../support/sluice.ts';

/** Reads a log from its content. Gives its queries as objects, and the report's notes as one text. */
export async function readText(content, options = {}) {
  const path = join(await scratchFolder(), 'log');
  await writeFile(path, content);
  const log = await readLog([path], options);
  const queries = Array.from({ length: log.size }, (_, i) => ({
    arrivedAt: log.arrivedAt.at(i),
    runMs: log.runMs.at(i),
    user: log.users[log.user.at(i)],
    cost: log.cost.at(i),
    expectedSeconds: log.expectedSeconds.at(i),
    ...log.traitsOf(i),
  }));
  const leftOut = [...log.leftOut.values()].reduce((sum, count) => sum + count, 0);
  return { queries, leftOut, neverRan: log.guessed.count, notes: logNotes(log).join('\n') };
}
