import { readFileSync } from 'node:fs';
import { parse as parseYaml } from 'yaml';
import { parse } from '../core/parse.ts';
import { Problem } from '../core/problem.ts';
import { type Config, configSchema } from './config.ts';

/** Reads a configuration document from a YAML or JSON file. An empty file means the defaults. */
export function readConfigFile(path: string): Config {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
    return parse(configSchema, parseYaml(text, { merge: true }) ?? {});
  } catch (error) {
    const cause = error instanceof Error ? error.message : error;
    throw new Problem('invalid-request', `${path}: ${cause}`, { cause: error });
  }
}
