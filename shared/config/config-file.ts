import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parse as parseYaml } from 'yaml';
import { parse } from '../core/parse.ts';
import { Problem } from '../core/problem.ts';
import { type Config, configSchema } from './config.ts';

/** Reads a configuration document from a YAML or JSON file. */
export function readConfigFile(path: string): Config {
  return readDocumentFile(path, (document) => {
    // This is what a failed export leaves, and applying it would reset every limit.
    if (document === null) throw new Error('It is empty. For the defaults, write {} in it.');
    return parse(configSchema, document);
  });
}

/** Hands what a YAML or JSON file holds to `interpret`. Any error names the file. */
export function readDocumentFile<T>(path: string, interpret: (document: unknown) => T): T {
  let text = '';
  try {
    text = readText(path);
    return interpret(parseYaml(text, { merge: true, stringKeys: true }));
  } catch (error) {
    const detail = `${path}: ${causeOf(error as Error)}${pastingHint(text)}`;
    throw new Problem('invalid-request', detail, { cause: error });
  }
}

function readText(path: string): string {
  // The parser does not take a lone CR for a line's end, so a first comment would hide the rest.
  const text = legacyHookDecode(readFileSync(path)).replace(/\r\n?/g, '\n');
  if (text.includes('\ufffd') || text.includes('\0')) {
    throw new Error('It is not in UTF-8. Save it again with that encoding.');
  }
  return text;
}

function causeOf({ code, message }: Error & { code?: string }): string {
  if (code === 'MULTIPLE_DOCS') return 'It holds multiple documents. Remove the --- between them.';
  return message.includes('expected number, received string')
    ? `${message}\nWrite a number in digits alone, with no unit, commas or quotes.`
    : message.trimEnd();
}

/** Text from a web page or a chat may have spaces that look right and that YAML takes for letters. */
function pastingHint(text: string): string {
  const line = text.split('\n').findIndex((each) => each.includes('\u00a0')) + 1;
  return line > 0 ? `\nLine ${line} has a no-break space. Type a plain space in its place.` : '';
}
