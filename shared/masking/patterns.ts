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

/** Where what began at `start` is closed. A value that never is runs to the end of the text. */
export function closerOf(opener: string, text: string, start: number): number {
  const closer = { '(': ')', '[': ']', '{': '}', "E'": "'", "N'": "'" }[opener] ?? opener;
  for (let at = text.indexOf(closer, start); at >= 0; at = text.indexOf(closer, at + 1)) {
    if (text[at - 1] === '\\' && text[at - 2] !== '\\') continue;
    if (')]}'.includes(closer) || !text.startsWith(closer, at + closer.length)) return at;
    at += closer.length;
  }
  return text.length;
}
