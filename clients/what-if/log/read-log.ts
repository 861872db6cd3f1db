import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { messageOf } from '../../sdk/errors.ts';
import { readCsv } from './csv-log.ts';
import { readJson } from './json-log.ts';
import { QueryLog } from './query-log.ts';
import type { RowOptions } from './row-reader.ts';

export interface LogOptions extends RowOptions {
  encoding?: string;
  onProgress?: (queriesRead: number) => void;
}

/** Enough of a file to tell its format by, and to find a CSV's header in. */
const openingLength = 65_536;

/** Reads logs as streams, each in any format, plain or gzipped. `-` is standard input. */
export async function readLog(paths: string[], options: LogOptions = {}): Promise<QueryLog> {
  const log = new QueryLog();
  for (const path of paths) {
    const file = path === '-' ? process.stdin : createReadStream(path);
    try {
      const text = decode(await unzipped(file), options, () => options.onProgress?.(log.size));
      const { first, rest, all } = await peek(text, openingLength);
      const opening = first.join('');
      if (opening.trim() === '') continue;
      if (/^\s*(\{|\[\s*[{\]])|^.*\n\{"/.test(opening)) await readJson(all, log, options);
      else await readCsv(opening, rest, log, options);
    } catch (error) {
      throw new Error(`${path}: ${causeOf(error)}`, { cause: error });
    } finally {
      file.destroy();
    }
  }
  if (log.size > 0) return log.close();
  const leftOut = [...log.leftOut].map(([why, count]) => ` Left out: ${count} ${why}.`);
  throw new Error(`${paths.join(', ')}: there are no queries to replay.${leftOut.join('')}`);
}

async function unzipped(file: Readable): Promise<AsyncIterable<Buffer>> {
  const { first, all } = await peek<Buffer>(file, 2);
  const [a, b] = Buffer.concat(first);
  // The callback can ignore errors, since they also reach whoever reads the unzipped stream.
  return a === 0x1f && b === 0x8b ? pipeline(Readable.from(all), createGunzip(), () => {}) : all;
}

async function* decode(bytes: AsyncIterable<Buffer>, options: LogOptions, onChunk: () => void) {
  const { first, all } = await peek(bytes, 4);
  const start = Buffer.concat(first);
  if (start.toString('hex', 0, 4) === '504b0304') {
    throw new Error('this is a zip file or a workbook. Unpack the log, or save it as CSV.');
  }
  const decoder = new TextDecoder(getBOMEncoding(start) ?? options.encoding, { fatal: true });
  for await (const chunk of all) {
    onChunk();
    yield decoder.decode(chunk, { stream: true });
  }
  yield decoder.decode();
}

/** Reads a stream's first chunks, to a length of `least`. Go on with either `rest` or `all`. */
async function peek<Chunk extends { length: number }>(source: AsyncIterable<Chunk>, least: number) {
  const iterator = source[Symbol.asyncIterator]();
  const first: Chunk[] = [];
  for (let length = 0; length < least; ) {
    const next = await iterator.next();
    if (next.done) break;
    first.push(next.value);
    length += next.value.length;
  }
  const rest = { [Symbol.asyncIterator]: () => iterator };
  async function* all(): AsyncGenerator<Chunk> {
    yield* first;
    yield* rest;
  }
  return { first, rest, all: all() };
}

const causes: Record<string, string> = {
  ENOENT: 'there is no such file.',
  EISDIR: 'this is a folder. Name the logs in it, such as queries*.json.gz.',
  Z_BUF_ERROR: 'the gzip file is cut off. Copy it again.',
  Z_DATA_ERROR: 'the gzip file is damaged. Copy it again.',
  ERR_ENCODING_INVALID_ENCODED_DATA:
    'this is not UTF-8 text. Save it as "CSV UTF-8", or name its encoding, ' +
    'such as --encoding windows-1252.',
};

function causeOf(error: unknown): string {
  return causes[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
}
