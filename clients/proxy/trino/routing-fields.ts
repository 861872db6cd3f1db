import type { OutgoingHttpHeaders } from 'node:http';
import { millis } from '../../../shared/profiles/formats/trino/units.ts';
import type { Query } from '../core/query.ts';
import { headerOf } from './exchange.ts';

/** What a client says of its query, for rules to match. */
export function routingFields(
  headers: OutgoingHttpHeaders,
): Pick<Query, 'source' | 'tags' | 'engine' | 'declaredMs'> {
  const tags = headerOf(headers, 'x-trino-client-tags')?.split(',');
  const estimates = String(headers['x-trino-resource-estimate'] ?? '');
  return {
    source: headerOf(headers, 'x-trino-source'),
    tags: tags?.map((tag) => tag.trim()).filter(Boolean),
    engine: headerOf(headers, 'x-trino-catalog'),
    declaredMs: millis(/EXECUTION_TIME=([\w.]+)/i.exec(estimates)?.[1]),
  };
}
