import { gunzipSync, gzipSync } from 'node:zlib';
import { parse } from '../core/parse.ts';
import { type Config, configSchema } from './config.ts';

/** A document as the table and a template hold it. */
export function packConfig(config: Config): Buffer {
  return gzipSync(JSON.stringify(config));
}

export function unpackConfig(packed: Uint8Array): Config {
  return parse(configSchema, JSON.parse(gunzipSync(packed).toString()));
}
