import { anyOf, matchAt, notAfter, raw, type Span } from '../patterns.ts';
import type { Found } from './found.ts';
import { name } from './names.ts';

/**
 * The credentials that any text gives away, by a name before them or by their form. They may overlap.
 *
 * This runs on every allocate. Each pattern starts at a fixed word and looks a bounded way past
 * what it consumes, so the time is linear in the text.
 */
export function credentialsInText(text: string): Found[] {
  const spans = [...namedValues(text), ...shapedValues(text), ...awsSecretKeys(text)];
  return spans.map((span) => ({ ...span, reach: reachOf(text, span) }));
}

const conditionOnColumn = /\b(?:on|where|when|having|and|or)[\s(]+[\w."'`>-]+ = $/i;
const surelySecret = /(?:passw(?:or)?d|pwd|secret)\W{1,4}$/i;

/** A plain word may be prose, as in `first pass: customers only`, or a column: `ON token = order_id`. */
function reachOf(text: string, { start, end }: Span): Found['reach'] {
  if (!/^(?:[A-Z]?[a-z_.]+|[A-Z_.]+)$/.test(text.slice(start, end))) return 'job';
  const before = text.slice(Math.max(0, start - 200), start);
  const isInSentence = before.endsWith(': ') && text[end] === ' ';
  if (!isInSentence && !conditionOnColumn.test(before)) return 'job';
  return surelySecret.test(before) ? 'document' : 'place';
}

const blockComment = raw`/\*(?:(?!\*/)[^]){0,256}\*/`;
const comment = raw`${blockComment}|(?:--|(?<=\s)#)[^\n]{0,256}\n`;
/** SQL allows a comment wherever it allows a space. */
const gap = raw`\s*(?:(?:${comment})\s*){0,8}`;
const space = raw`(?=\s|/\*|--)${gap}`;
/** Text that is itself inside JSON has its quotes escaped, once or several times. */
const quote = raw`\\{0,7}["'\x60]`;
const quotedValueFollows = raw`(?=(?:${quote}|[EN]'|\$\$)[^\s,;)])`;
/** With only a space before it, a word is taken for a secret if it mixes letters and digits. */
const mixedWordFollows = raw`(?=\S{0,64}\d)(?=\S{0,64}[a-z])(?=[^\s'"(),;]{8,256}(?:[\s'"),;]|$))`;
/** As in `crypt('x', …)`, `r'x'` and `UUID 'x'`. */
const wrapper = raw`(?:(?:\w{1,30}\(\s{0,64}){1,4}|[rb]|_\w{3,10}|uuid )`;
const afterOperator = anyOf(
  `${gap}${wrapper}?${quotedValueFollows}`,
  raw`\s*(?:${blockComment}\s+){0,8}(?:(?:bearer|basic|token|ntlm|negotiate) )?`,
);
const settingCall = raw`(?:\.[\w-]{1,40}|(?:option|set|put|property|config)\(["'][\w.-]{1,60})`;

const beforeValue = new RegExp(
  anyOf(
    name +
      anyOf(
        raw`(?:${quote}|\])?${gap}(?:=>|:=|==?|:(?!:)|%3D)${afterOperator}`,
        raw`(?:${quote})?(?:${space}(?:(?:is|to)${space}|as${space}(?='))?|\()${quotedValueFollows}`,
        raw`(?:${quote})?\s{0,8}(?:<>|!=|\s(?:not )?like\s)\s{0,8}${quotedValueFollows}(?!.%)`,
        raw`(?:${quote})?\s{1,8}(?:not )?in\s{0,8}(?=\(\s{0,64}')`,
        raw` (?:string|text|varchar(?:\(\d{1,5}\))?) (?:default|:?=) ${quotedValueFollows}`,
        raw`\)=(?=\()`,
        ` (?:is )?${mixedWordFollows}`,
        raw`(?<=\spassword)(?='\w\w)`,
        raw`(?:${quote})?[\s,]{1,40}(?:${quote})?(?:string_val|value)(?:${quote})?\s*[:=]\s*`,
        `(?<=${settingCall})${quote}${gap},${gap}${quotedValueFollows}`,
        raw`</name>\s*<value>`,
        raw`(?<=<[\w.:-]{1,60})>`,
        raw`(?<=\s--[\w-]{1,60}) (?!-)`,
      ),
    raw`identified${space}(?:with${space}\w{1,40}${space})?by(?:${space}|${quotedValueFollows})`,
    raw`replace(?<=identified\s[^;]{0,60}by\s{0,8}(?:'[^']{0,200}'|\S{1,200})\s{1,64}replace)${space}`,
    raw`password(?<=set\s{1,64}password)\s+for\s[^=;]{1,200}=\s*(?:password\()?(?=['"])`,
  ),
  'gi',
);

/** As in `split_part(url, 'token=', 2)`, the quote after the name closes the literal that it is in. */
const endOfLiteral = anyOf(
  raw`(?=(['"])(?:[\s,;)\]}]|\|\||$))(?<=(?:^|[\s(,=:|[])\1(?![\s,;)])(?:(?!\1).){1,200})`,
  raw`['"] (?:\|\||\+)\s`,
  raw`"%?'(?=[\s,;)|]|$)`,
);

const flagOrParameter = anyOf(
  raw`true|false|null|yes|no|[01]|\?|\$\d{1,4}|%s?`,
  raw`(?:[:@]|\w{1,64}\.)\w{0,64}?${name}`,
  raw`(?<=\b(?:on|where|and|or)[\s(]{1,64}\w{1,64}\.\w{1,64} = )[a-z_]\w{0,63}\.[a-z_]\w{0,63}`,
);

/** As in `Cannot get token: java.net.ConnectException: Connection refused`. */
const startOfCause = raw`(?<=: )(?:[\w.$]{1,200}(?:exception|error|token)(?=:)|(?:the|no|not|could|cannot|unable|failed) )`;

/** What follows a name and is no secret: a flag, a parameter, a column, a list of settings. */
const harmless = new RegExp(
  anyOf(
    raw`${flagOrParameter}(?![^\s,;&)\]}'"])`,
    raw`\[[^\]'"]{0,200}\$\d`,
    raw`\( ?\w{1,64} ?=|\(\s{0,64}select\s`,
    raw`(?<= = )(?:case\s|[a-z_]{1,30}\((?:[\w.]{1,128}[,)]|\)))`,
    // The name ends a comment, and the next line begins with a column.
    raw`"(?<=--[^\n]{0,200}${name} ?\r?\n\s{0,64}")`,
    startOfCause,
    endOfLiteral,
  ),
  'iy',
);
const opening = new RegExp(raw`''(?=\w)|${quote}|[EN]'|\$\$|[[{]|\((?=\s{0,64}')|(?<=\)=)\(`, 'y');
/** A separator is part of a bare value unless another setting, a closing tag or a space follows. */
const bareValueEnd = /[\s'"]|[;&,](?=[\w.-]{1,64}=|[\s'"]|$)|<\/|$/g;

/** What was passed over as a comment may have been the value itself, as in `pwd=--a1b2`. */
const commentLikeValue = /(?<=(?:[=:>]|%3D)\s{0,8})(?:--|#|\/\*)[^\s'"]{4,}/i;

/** The search goes on inside each value, since what passed for one may hold the next name. */
function* namedValues(text: string): Generator<Span> {
  const lastEnds = new Map<string, number>();
  for (let from = 0; ; ) {
    const before = matchAt(beforeValue, text, from);
    if (!before) return;
    from = before.index + before[0].length;
    const passedOver = commentLikeValue.exec(before[0]);
    if (passedOver) {
      const start = before.index + passedOver.index;
      yield { start, end: start + passedOver[0].length };
    }
    if (matchAt(harmless, text, from)) continue;
    const opener = matchAt(opening, text, from)?.[0] ?? '';
    const start = from + opener.length;
    if (start < (lastEnds.get(opener) ?? 0)) continue;
    const end = opener ? closerOf(opener, text, start) : endOfBareValue(text, start);
    lastEnds.set(opener, end);
    if (end > start) yield { start, end };
  }
}

/** Where what began at `start` is closed. A value that never is runs to the end of the text. */
function closerOf(opener: string, text: string, start: number): number {
  const closer = { '(': ')', '[': ']', '{': '}', "E'": "'", "N'": "'" }[opener] ?? opener;
  for (let at = text.indexOf(closer, start); at >= 0; at = text.indexOf(closer, at + 1)) {
    if (text[at - 1] === '\\' && text[at - 2] !== '\\') continue;
    if (')]}'.includes(closer) || !text.startsWith(closer, at + closer.length)) return at;
    at += closer.length;
  }
  return text.length;
}

function endOfBareValue(text: string, start: number): number {
  let end = matchAt(bareValueEnd, text, start)?.index ?? text.length;
  while (end > start && ')]}\\'.includes(text.charAt(end - 1))) end--;
  return end;
}

const wordStarting = (prefix: string) => notAfter(raw`[\w-]`, prefix);
const tokenPrefix = '(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|sk-|AIza|ya29\\.)';

/** Credentials that need no name. The secret is the group that matched, or else the whole match. */
const shape = new RegExp(
  anyOf(
    raw`-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----([^]*?)(?:-----END|$)`,
    raw`://[^\s:/'"]{0,128}:(?!\d{1,5}[/;?,])((?:(?!://)[^\s'"]){1,256})@`,
    raw`://(\w{20,256})@(?![\w-]{1,64}\.(?:dfs|blob)\.)`,
    raw`jdbc:oracle:\w{1,8}:[^\s/@]{1,128}/([^\s@]{1,256})@`,
    raw`[Bb]earer (?=[\w.~+/-]{0,40}[\d_A-Z.-])([\w.~+/=-]{8}[\w.~+/=-]*)`,
    raw`;(?:[Pp]assword|PWD|Pwd)=([^;'"{\n]{1,128})(?=;\w{1,64}=|;\s|;?['"]|;$)`,
    raw`[?&]key=([\w-]{16}[\w-]*)`,
    raw`${wordStarting('(?:-u|--user)')} [\w.@-]{1,64}:([^\s'"]+)`,
    raw`mysql(?:dump)? [^\n'"]{0,120}?(?<= )-p([^\s'"]+)`,
    raw`',(?<=A[KS]IA[A-Z0-9]{16}',) ?'([^']+)`,
    raw`Cookie: ?([^\r\n'"]+)`,
    raw`hooks\.slack\.com/services/([\w/]+)`,
    raw`A[KS]IA(?<!\w{5})[A-Z0-9]{16}\b`,
    raw`${wordStarting('eyJ')}[\w-]+\.[\w-]+\.[\w-]*`,
    raw`${wordStarting(tokenPrefix)}[\w-]{20}[\w-]*`,
    raw`dapi(?<!\w{5})[0-9a-f]{32}\b`,
  ),
  'dg',
);

/** AWS's secret keys have no prefix: they are 40 characters of base64, random enough to tell. */
const fortyOfBase64 = /(?<![\w+/.-])[A-Za-z0-9+/]{40}(?![\w+/=-])/y;
const inBase64 = Array.from({ length: 128 }, (_, code) =>
  /[A-Za-z0-9+/]/.test(String.fromCharCode(code)),
);
const looksRandom = (text: string) => (text.match(/[a-z][A-Z0-9]|[0-9][A-Z]/g)?.length ?? 0) >= 3;
const isMostlyLowerCase = (text: string) => text.replace(/[^A-Z]/g, '').length < 9;

function* shapedValues(text: string): Generator<Span> {
  for (let match = matchAt(shape, text, 0); match; match = shape.exec(text)) {
    const span = match.indices?.findLast(Boolean);
    if (span) yield { start: span[0], end: span[1] };
  }
}

/** Reads each window of 40 from its end, and so skips most of the text. */
function* awsSecretKeys(text: string): Generator<Span> {
  for (let start = 0; start + 40 <= text.length; ) {
    const end = start + 40;
    let from = end;
    while (from > start && inBase64[text.charCodeAt(from - 1)]) from--;
    const run = from === start && matchAt(fortyOfBase64, text, start)?.[0];
    if (run && looksRandom(run) && !isMostlyLowerCase(run)) yield { start, end };
    start = from === start ? end : from;
  }
}
