import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { Problem } from '../../../shared/core/problem.ts';
import type { Input } from '../../sdk/core.ts';
import { transfer } from '../../sdk/node/presigned.ts';
import type { Sluice } from '../../sdk/sluice.ts';

/**
 * Streams a built bundle from the bucket to the page. A page that went to the bucket itself could
 * not read a refusal, since the bucket has no CORS rule, and would be replaced by it.
 */
export async function sendBundleFile(
  client: Sluice,
  input: Input<'getBundle'>,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<undefined> {
  const bundle = await client.api.getBundle(input, { signal, retryForMs: 0 });
  if (bundle.state !== 'ready') throw new Problem('not-found', 'This bundle is not built yet.');
  await transfer(bundle.url, { signal }, ({ body }) =>
    pipeline(body ?? [], response.writeHead(200, { 'content-type': 'application/zip' })),
  );
}
