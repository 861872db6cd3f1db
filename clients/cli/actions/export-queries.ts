import { createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { ExportedQuery } from '../../../shared/api/usage-routes.ts';
import { plural } from '../../../shared/core/quantities.ts';
import { pages } from '../../sdk/api.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { note, printableDocument } from '../terminal.ts';

type ExportOptions = ServerOptions & Input<'exportQueries'> & { output?: string };

/** Every line has every field, so that SQL on an export never meets an unknown column. */
const emptyLine: Record<keyof ExportedQuery | 'shapeText', null> = {
  format: null,
  createdAt: null,
  endedAt: null,
  user: null,
  queue: null,
  state: null,
  waitMs: null,
  runMs: null,
  slots: null,
  shape: null,
  shapeText: null,
  jobId: null,
  attempt: null,
  memoryBytes: null,
  direct: null,
  cost: null,
  expectedSeconds: null,
  workloadClass: null,
  queryType: null,
  source: null,
  tag: null,
  tags: null,
  label: null,
  engine: null,
};

export async function exportQueries(options: ExportOptions): Promise<void> {
  const { api } = await connect(options);
  const { since, until, user, queue, shape, output = '-' } = options;
  const filter = { since, until, user, queue, shape };
  let written = 0;
  async function* text() {
    for await (const page of pages((cursor) => api.exportQueries({ ...filter, cursor }))) {
      written += page.queries.length;
      const lines = page.queries.map((query) => {
        const shapeText = (query.shape && page.shapes[query.shape]) ?? null;
        return `${JSON.stringify({ ...emptyLine, slots: 1, ...query, shapeText })}\n`;
      });
      yield printableDocument(lines.join(''));
    }
  }
  if (output === '-') return pipeline(text, process.stdout).catch(unlessReaderLeft);
  await save(text(), output);
  note(`Wrote ${plural(written, 'query', 'queries')} to ${output}.`);
}

/** An export that fails leaves no file that could pass for the whole of it. */
async function save(text: AsyncIterable<string>, path: string): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) {
    throw new Error(`${path} is not a file. Name one, or leave out --output for standard output.`);
  }
  const partial = `${path}.part`;
  const file = createWriteStream(partial, { mode: 0o600 });
  try {
    await (path.endsWith('.gz') ? pipeline(text, createGzip(), file) : pipeline(text, file));
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

function unlessReaderLeft(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}
