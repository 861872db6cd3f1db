import { messageOf } from '../../sdk/errors.ts';

/** The most characters that one JSON record or CSV row may have. */
export const maxRecordLength = 16_000_000;

export function lineError(line: number, cause: unknown): Error {
  return new Error(`line ${line}: ${messageOf(cause)}`, { cause });
}
