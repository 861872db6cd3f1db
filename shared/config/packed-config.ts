import { gunzipSync, gzipSync } from 'node:zlib';
import { type Config, documentSchema } from './config.ts';

/** A document as the table and a template hold it. */
export function packConfig(config: Config): Buffer {
  return gzipSync(JSON.stringify(config));
}

export function unpackConfig(packed: Uint8Array): Config {
  return documentSchema.parse(JSON.parse(gunzipSync(packed).toString()));
}
