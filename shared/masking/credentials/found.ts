import type { Span } from '../patterns.ts';

/** A place in a text that may hold a credential. */
export interface Found extends Span {
  /**
   * Where else the same text is masked: nowhere, in the same document, or in all that the job sends.
   * `job-if-room` is for what nothing names as a credential, which must not crowd out what is one.
   */
  reach: 'place' | 'document' | 'job-if-room' | 'job';
}
