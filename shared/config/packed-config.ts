import { gunzipSync, gzipSync } from 'node:zlib';
import { parse } from '../core/parse.ts';
import { type Config, configSchema } from './config.ts';

/**
 * A document as one word of a template. Left as it is, CloudFormation would turn its numbers into
 * text, and would resolve whatever in it looks like a reference.
 */
export function packConfig(config: Config): string {
  return gzipSync(JSON.stringify(config)).toString('base64');
}

export function unpackConfig(packed: string): Config {
  return parse(configSchema, JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString()));
}
