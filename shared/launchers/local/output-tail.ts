import type { Readable } from 'node:stream';

const maxBytes = 16_384;

/** Keeps the end of what a process writes. The result gives it, as text. */
export function outputTail(...streams: Readable[]): () => string {
  let tail = Buffer.alloc(0);
  let isCut = false;
  for (const stream of streams) {
    stream.on('data', (chunk: Buffer) => {
      isCut ||= tail.length + chunk.length > maxBytes;
      tail = Buffer.concat([tail, chunk]).subarray(-maxBytes);
    });
  }
  // A line that has lost its start may hold a secret that can no longer be recognised.
  return () => (isCut ? tail.toString().replace(/^.*\n?/, '') : tail.toString());
}
