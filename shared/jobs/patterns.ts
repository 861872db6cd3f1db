/** For putting long regular expressions together from named pieces. */

export const { raw } = String;

export const anyOf = (...patterns: string[]) => `(?:${patterns.join('|')})`;

/** Searches from `index` with a global pattern, or only there with a sticky one. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}
