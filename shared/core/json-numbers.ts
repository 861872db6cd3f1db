/** How large a document is, which a caller may want to judge before it parses it. */
export interface JsonExtent {
  /** Objects and lists. */
  containers: number;
  /** Those, and all but the first of what each of them holds. */
  values: number;
  /** The members of objects, including those whose key is repeated. */
  members: number;
  maxDepth: number;
  endsEarly: boolean;
}

const [quote, backslash, comma, colon] = [0x22, 0x5c, 0x2c, 0x3a];
const isOpener = (code: number) => code === 0x7b || code === 0x5b;
const isCloser = (code: number) => code === 0x7d || code === 0x5d;
const isDigit = (code: number) => code >= 0x30 && code <= 0x39;
/** A digit, `-`, or the first letter of `NaN` or `Infinity`. */
const startsNumber = (code: number) =>
  isDigit(code) || code === 0x2d || code === 0x4e || code === 0x49;
const endsNumber = (code: number) => !(code > 0x22) || code === comma || isCloser(code);

const number = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity)$/;
/** Any whole number of so many digits is a double. */
const safeDigits = 15;

/**
 * Replaces each number that `JSON.parse` and `JSON.stringify` would not give back as it was written:
 * a 64-bit id, say, or the bare `NaN` and `Infinity` that Dremio writes. The same pass measures the
 * document. Its syntax is left for the parser to judge.
 */
export function replaceInexactNumbers(
  text: string,
  replace: (digits: string) => string,
): JsonExtent & { json: string } {
  const pieces: string[] = [];
  let [copied, depth, maxDepth, containers, commas, members] = [0, 0, 0, 0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === quote) at = closingQuote(text, at);
    else if (code === colon) members++;
    else if (code === comma) commas++;
    else if (isCloser(code)) depth--;
    else if (isOpener(code)) {
      containers++;
      maxDepth = Math.max(maxDepth, ++depth);
    } else if (startsNumber(code)) {
      const start = at;
      while (isDigit(text.charCodeAt(at))) at++;
      const isPlain = at - start <= safeDigits && endsNumber(text.charCodeAt(at));
      while (!endsNumber(text.charCodeAt(at))) at++;
      if (!isPlain && isInexact(text.slice(start, at))) {
        pieces.push(text.slice(copied, start), replace(text.slice(start, at)));
        copied = at;
      }
      at--;
    }
  }
  const json = [...pieces, text.slice(copied)].join('');
  return { json, containers, values: containers + commas, members, maxDepth, endsEarly: depth > 0 };
}

/** Parses JSON that may have a bare `Infinity`, or a bare `NaN`, which is read as `null`. */
export function parseLenient(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const standard = (digits: string) => digits.replace('NaN', 'null').replace('Infinity', '1e999');
    return JSON.parse(replaceInexactNumbers(text, standard).json);
  }
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === backslash) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function isInexact(token: string): boolean {
  return number.test(token) && JSON.stringify(Number(token)) !== token.replace(/\.0$/, '');
}
