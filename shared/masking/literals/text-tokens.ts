import { anyOf, matchAt, raw } from '../patterns.ts';
import { letter, numberPattern } from '../sql-tokens.ts';

/**
 * Splits plans, prose and names into what redaction tells apart. What lies between tokens is ASCII
 * punctuation and white space. No pattern looks more than a bounded way past what it consumes, so
 * the time is linear in the text. A look back comes after a first character, which is faster.
 */
export interface Token {
  /**
   * The numbers in an `estimate` are the planner's own. A `figure` is a measure, a type or a place
   * in code. A `row` lists a plan's columns: it is one token because it recurs on many lines.
   * A `cited` text is in double quotes or is an e-mail address: a name, or else someone's data.
   */
  type: 'comment' | 'string' | 'quoted' | 'estimate' | 'figure' | 'row' | 'cited' | 'word';
  text: string;
  start: number;
}

export type Syntax = 'sql' | 'plan' | 'prose' | 'name';

export function* textTokens(text: string, syntax: Exclude<Syntax, 'sql'>): Generator<Token> {
  const { pattern, types } = grammars[syntax];
  for (let from = 0; ; ) {
    const match = matchAt(pattern, text, from);
    if (!match) return;
    from = pattern.lastIndex;
    let group = 0;
    while (group < types.length && match[group + 1] === undefined) group++;
    yield { type: types[group] ?? 'word', text: match[0], start: match.index };
  }
}

/** The quoted strings of a plan or of prose. */
export function stringsIn(text: string): string[] {
  return text.match(strings) ?? [];
}

const word = anyOf(numberPattern, `${letter}+`);
const amount = raw`(?:\d{1,20}(?:\.\d{1,20})?(?:[eE][+-]?\d{1,3})?|NaN|Infinity)`;
const figureOf = (...patterns: string[]) => `${anyOf(...patterns)}(?!${letter})`;

/** Each doubled quote takes room on the matcher's stack. Past so many, a new token starts. */
const doubledQuotes = '{0,10000}';
/** In free text, a quote after a small letter is an apostrophe. */
const stringInText = raw`'(?<![a-z]')[^'\n]*(?:''[^'\n]*)${doubledQuotes}'`;

const cited = anyOf(raw`"[^"'\n]{1,256}"`, raw`\w[\w.+-]{0,63}@[\w.-]{0,255}\w(?!${letter})`);

const strings = new RegExp(stringInText, 'g');

export const sizedType = raw`(?:VAR)?(?:CHAR|BINARY)\(\d{1,10}\)|(?:DECIMAL|TIMESTAMP|TIME)\(\d\d?(?:, ?\d\d?)?\)`;
const packages = raw`javax?|jdk|sun|scala|org\.apache|com\.(?:dremio|facebook|google|amazonaws)|io\.(?:trino|netty|grpc|airlift)|software\.amazon`;
const javaName = raw`(?:${packages})\.[\w.$<>]{1,300}(?:\(\w{1,100}\.(?:java|scala):\d{1,5}\))?`;

const cost = raw`\{${amount} rows(?:, ${amount} (?:cpu|io|network|memory)){0,4}\}`;
const estimate = figureOf(
  raw`rowcount = ${amount}(?:, cumulative cost = ${cost}(?:, id = \d{1,10})?)?`,
  cost,
);

const row = raw`\((?<=RecordType\()[^':\n]+`;

const planFigure = figureOf(
  raw`\d(?<=(?:^|\n|^")\d)\d{1,2}-\d{2,3}(?= {2}|"?$)`,
  raw`(?:EXPR)?\$f?\d{1,4}`,
  raw`#\d{1,6}L?`,
  raw`splits=\[\d{1,10}\]`,
  raw`group=\[\{[\d, ]{0,200}\}\]`,
  raw`(?:idealNumFragments|idealNumNodes|numExecutors) {0,8}: \d{1,6}`,
  sizedType,
  javaName,
);

const proseFigure = figureOf(
  `${amount} ?(?:[nmu]s|seconds|minutes|rows|records|threads|attempts|bytes|[kKMGT]i?B)`,
  raw`(?:[Ll]ine|Fragment) \d{1,6}(?::|, column )\d{1,6}`,
  "'t(?<=[a-z]n't)",
  sizedType,
  javaName,
);

function grammar(patterns: Partial<Record<Token['type'], string>>) {
  const groups = Object.values(patterns).map((pattern) => `(${pattern})`);
  const types = Object.keys(patterns) as Token['type'][];
  return { pattern: new RegExp(anyOf(...groups, word), 'g'), types };
}

const grammars = {
  plan: grammar({ string: stringInText, estimate, row, figure: planFigure }),
  prose: grammar({ string: stringInText, cited, figure: proseFigure }),
  name: grammar({}),
};

export function wordsIn(text: string): string[] {
  return text.match(grammars.name.pattern) ?? [];
}

export function replaceWords(text: string, replace: (word: string) => string): string {
  return text.replace(grammars.name.pattern, replace);
}

export function isNumber(word: string): boolean {
  const first = word.charCodeAt(0);
  return first >= 0x30 && first <= 0x39;
}

/** By way of capitals, since an engine's `UPPER` turns `ß` into `SS`. */
export function foldCase(word: string): string {
  return word.toUpperCase().toLowerCase();
}
