import { parseExact } from '../../../shared/profiles/json/exact-json.ts';
import { objectOf } from '../../../shared/profiles/json/fields.ts';
import type { Sluice } from '../../sdk/sluice.ts';
import type { ConsoleCalls } from '../contract/calls.ts';
import { outlineOf } from './outline.ts';

export function consoleCalls(client: Sluice): ConsoleCalls {
  const { api, connection } = client;
  return {
    ...api,
    async whoami(input, options) {
      return { ...(await api.whoami(input, options)), server: new URL(connection.url).host };
    },
    // A profile is read here: it may be far too large for a page, and its bucket has no CORS rule.
    async getOutline({ jobId, attempt }, options) {
      const text = await client.readProfile({ jobId, attempt, signal: options?.signal });
      return outlineOf(objectOf(parseExact(Buffer.from(text))));
    },
  };
}
