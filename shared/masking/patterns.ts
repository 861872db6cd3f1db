/** For putting long regular expressions together from named pieces, and searching with them. */

export const { raw } = String;

export const anyOf = (...patterns: string[]) => `(?:${patterns.join('|')})`;

/** Searches from `index` with a global pattern, or only there with a sticky one. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** It looks back only once the word has matched: at every character, that is 5 times slower. */
export const notAfter = (character: string, word: string) => `${word}(?<!${character}${word})`;

export interface Span {
  start: number;
  end: number;
}
