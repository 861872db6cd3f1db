import { isUtf8 } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { Problem } from '../../core/problem.ts';
import { maxPartBytes } from '../limits.ts';

/** The first bytes of gzip and of UTF-16, once API Gateway has read them as UTF-8. */
const spoiledMarks = ['1fefbfbd', 'efbfbdefbfbd'];

/** The text of a part in UTF-8, however it was saved or packed. It is not parsed yet. */
export function sentJson(input: Uint8Array): Buffer {
  const sent = Buffer.from(input.buffer, input.byteOffset, input.length);
  if (sent.length > maxPartBytes) throw tooLarge('is');
  const bytes = startsWith(sent, '1f8b') ? expand(sent) : sent;
  if (bytes.length === 0) throw invalid('The profile is empty.');
  if (startsWith(bytes, '504b0304')) {
    throw invalid('This is a zip file. Send the profile_attempt_N.json from inside it.');
  }
  if (startsWith(bytes, '28b52ffd') || startsWith(bytes, '4c5a34426c6f636b')) {
    const how = 'Unpack it, as with `zstd -d`, or set spark.eventLog.compress to false.';
    throw invalid(`This is packed with zstd or LZ4, as Spark's event logs often are. ${how}`);
  }
  if (spoiledMarks.some((mark) => startsWith(bytes, mark))) {
    const cause = 'The profile is gzip or UTF-16, and was spoiled by being labelled as text.';
    throw invalid(`${cause} Send it with Content-Type: application/octet-stream.`);
  }
  const json = asUtf8(bytes);
  if (isUtf8(json)) return json;
  throw invalid('The profile is not UTF-8 text. Save it as UTF-8, plain or gzip.');
}

export const invalid = (detail: string) => new Problem('invalid-profile', detail);

/** Windows PowerShell saves UTF-16. UTF-8 is not decoded here, since that would copy it twice. */
function asUtf8(bytes: Buffer): Buffer {
  const isUtf16 = startsWith(bytes, 'fffe') || startsWith(bytes, 'feff');
  if (isUtf16) return Buffer.from(legacyHookDecode(bytes));
  return startsWith(bytes, 'efbbbf') ? bytes.subarray(3) : bytes;
}

function startsWith(bytes: Buffer, hex: string): boolean {
  return bytes.toString('hex', 0, hex.length / 2) === hex;
}

function expand(bytes: Buffer): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: maxPartBytes, chunkSize: 1 << 20 });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge('expands to');
    throw invalid('The gzip data is damaged or cut short.');
  }
}

function tooLarge(verb: string): Problem {
  return new Problem('too-large', `The profile ${verb} more than ${maxPartBytes / 2 ** 20} MiB.`);
}
