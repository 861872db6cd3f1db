import type { LogBatch, QueryKind } from '../../api/log-batch.ts';
import { storableText } from '../../masking/storable-text.ts';

/**
 * A batch as the log holds it: a `LogLine` on each line. They are put together as text, which is
 * several times faster, since most of a line is its kind's.
 */
export function linesOfBatch({ startsAt, kinds, queries }: LogBatch) {
  const storable = storableTexts();
  const endings = kinds.map((kind) => JSON.stringify(storableKind(kind, storable)).slice(1));
  let text = '';
  let firstCreatedAt = startsAt;
  for (const [kind, afterMs, waitMs, runMs, cost, expectedSeconds, jobId] of queries) {
    const endedAt = startsAt + afterMs;
    const createdAt = Math.round(endedAt - waitMs - (runMs ?? 0));
    firstCreatedAt = Math.min(firstCreatedAt, createdAt);
    text += `{"format":1,"createdAt":"${iso(createdAt)}","endedAt":"${iso(endedAt)}","waitMs":${waitMs},`;
    text += field('runMs', runMs) + field('cost', cost) + field('expectedSeconds', expectedSeconds);
    text += `${field('jobId', jobId)}${endings[kind]}\n`;
  }
  return { text, firstCreatedAt };
}

const iso = (time: number) => new Date(time).toISOString();
const field = (name: string, value: number | string | null | undefined) =>
  value === null || value === undefined ? '' : `"${name}":${JSON.stringify(value)},`;

function storableKind(kind: QueryKind, storable: (text: string) => string): QueryKind {
  const optional = (text: string | undefined) => text && storable(text);
  return {
    ...kind,
    user: kind.user.slice(0, 512).toWellFormed(),
    queue: kind.queue?.slice(0, 64).toWellFormed(),
    workloadClass: optional(kind.workloadClass),
    queryType: optional(kind.queryType),
    source: optional(kind.source),
    tag: optional(kind.tag),
    tags: kind.tags?.slice(0, 32).map(storable),
    label: optional(kind.label),
    engine: optional(kind.engine),
  };
}

/** Masks each distinct text once. */
function storableTexts(): (text: string) => string {
  const known = new Map<string, string>();
  return (text) => {
    const masked = known.get(text) ?? storableText(text, 256);
    known.set(text, masked);
    return masked;
  };
}
