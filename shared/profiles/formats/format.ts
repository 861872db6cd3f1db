import type { ProfileFormat } from '../../api/profile-formats.ts';
import type { Query } from '../model/query.ts';

/** One kind of file that an engine writes of a query. Any field of one may be absent or odd. */
export interface Format {
  name: ProfileFormat;
  /** For messages, as in "This is …". */
  title: string;
  /** The JSON in a file that is not one JSON document, or `undefined` if it is not this format's. */
  unwrap?(text: Buffer): Buffer | undefined;
  recognises(document: unknown): boolean;
  read(document: unknown): Query;
  /** Set if the engine writes each item of the document's list on a line, with no list around them. */
  isLines?: true;
}

/** Enough of a text's start to recognise it by. */
export const startOf = (text: Buffer): string => text.toString('utf8', 0, 4096);
