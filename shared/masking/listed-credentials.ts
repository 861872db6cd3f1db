import { isCredentialName } from './credentials/names.ts';
import { anyOf, closerOf, matchAt, raw, type Span } from './patterns.ts';

/** Functions whose second argument is a key. */
const cipher = '(?:(?:en|de)crypt|add_parquet_key)';
const endsInCipher = new RegExp(`${cipher}$`, 'i');
const beforeList = new RegExp(
  anyOf(raw`${cipher}(?=\s{0,8}\()`, raw`values(?<=\(([^()']{1,2000})\)\s{0,64}values)`),
  'gi',
);
const mark = /['"()[\],;]|--[^\n]*|\/\*|\w+/g;

/** An open bracket. */
interface List {
  /** Which of its members are secrets. */
  isSecret: boolean[];
  member: number;
  isInSecret: boolean;
}

/** The strings that are secrets by their place in a list: a cipher's key, or a column of an `INSERT`. */
export function* listedValues(text: string): Generator<Span> {
  for (let from = 0; ; ) {
    const before = matchAt(beforeList, text, from);
    if (!before) return;
    from = before.index + before[0].length;
    const columns = before[1]?.split(',').map((each) => each.trim().replace(/["`\]]$/, ''));
    const isSecret = columns?.map(isCredentialName) ?? [false, true];
    if (isSecret.includes(true)) from = yield* secretsInRows(text, from, isSecret);
  }
}

/** Reads lists for as long as they follow each other, and returns where they end. */
function* secretsInRows(text: string, from: number, inRow: boolean[]): Generator<Span, number> {
  const lists: List[] = [];
  let [at, previous] = [from, ''];
  for (let match = matchAt(mark, text, at); match; match = matchAt(mark, text, at)) {
    const [found] = match;
    const list = lists.at(-1);
    if (found === ';' || (!list && !/^(?:[(,]|--|\/\*|row$)/i.test(found))) break;
    at = match.index + found.length;
    const isInSecret = Boolean(list?.isInSecret || list?.isSecret[list.member]);
    if (found === '(' || found === '[') {
      const ofCall = endsInCipher.test(previous) ? [false, true] : [];
      lists.push({ isSecret: list ? ofCall : inRow, member: 0, isInSecret });
    } else if (found === ')' || found === ']') lists.pop();
    else if (found === ',' && list) list.member++;
    else if (found === '/*') at = closerOf('*/', text, at) + 2;
    else if (found === "'" || found === '"') {
      const end = closerOf(found, text, at);
      if (isInSecret && end > at) yield { start: at, end };
      at = end + 1;
    }
    previous = found;
  }
  return at;
}
