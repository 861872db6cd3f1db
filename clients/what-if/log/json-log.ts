import { parseLenient } from '../../../shared/core/json-numbers.ts';
import { fromDremio } from './dremio-record.ts';
import { fromHistory } from './history-record.ts';
import { JsonRecords } from './json-records.ts';
import { lineError } from './line-error.ts';
import type { LeftOut, LoggedQuery, QueryLog } from './query-log.ts';

/** Reads Dremio's `queries.json`, or Sluice's own history. */
export async function readJson(text: AsyncIterable<string>, log: QueryLog): Promise<void> {
  const records = new JsonRecords((record, line) => {
    try {
      for (const query of queriesIn(parseLenient(record) as Record<string, unknown>))
        log.add(query);
    } catch (error) {
      throw lineError(line, error);
    }
  });
  for await (const chunk of text) records.write(chunk);
  records.end();
}

function queriesIn(record: Record<string, unknown>): (LoggedQuery | LeftOut)[] {
  if ('queryId' in record) return [fromDremio(record)];
  if ('jobId' in record || 'createdAt' in record) return fromHistory(record);
  if (Array.isArray(record.jobs)) return record.jobs.flatMap(fromHistory);
  throw new Error(
    "this record has neither the queryId of Dremio's queries.json nor the createdAt of " +
      '`sluice jobs export`. Save other logs as CSV.',
  );
}
