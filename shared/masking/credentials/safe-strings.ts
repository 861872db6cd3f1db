import { anyOf, raw } from '../patterns.ts';

/**
 * What is known to be safe to keep in SQL. These lists may be short of one: that masks a harmless
 * string, where a list of unsafe forms that was short of one would store a password.
 */

const anyWord = (words: string) => anyOf(...words.trim().split(/\s+/));

const keywords = anyWord(`
  all and any array as between by case distinct else except exists filter from group having i?like in
  intersect is join lateral not on or over r?like row select set some then union using values when where`);
const functions = anyWord(`
  avg (?:try_|safe_)?cast coalesce collate contains convert count decode element_at extract field first
  greatest i?if ifnull iff index_?of instr isnull lag last lead least left length locate lower [lr]pad
  [blr]?trim match max median min multiif nullif nvl2? parse_url pivot position replace right round stddev struct sum
  translate tuple unnest unpivot upper (?:starts|ends)_?with (?:count|sum|avg|min|max|uniq)_?if listagg`);
const families = anyWord(`
  array_ array[a-z] concat convert_t date from_ format get_json group_concat has(?!h) json map named_struct
  parse_?date regexp split st_ str(?:_|ing_|pos|[fp]time) substr time trunc unix_ url_
  to(?:_|date|decimal|float|start|string|time|u?int|unix|uuid|yyyy)`);

/** The words before a bracket that only compute with data. Any other may connect, sign or encrypt. */
export const ordinaryCall = new RegExp(`^(?:${keywords}|${functions}|${families}.*)$`);

/** How the name of an option ends, or the word before a string, whose value is never a secret. */
export const safeOption = new RegExp(
  `(?:^|['_.-])${anyWord(`
    catalog charset codec collate comment compression connector database date delimiter encoding engine
    format interval language like locale mode region schema search_path servers table timestamp
    (?:time)?zone topic type warehouse`)}$`,
);

/** A password in a URL is left to the patterns for any text, which mask it and keep the rest. */
const user = anyOf(
  raw`[\w.-]{1,64}:[\w.*%!$+=~-]{1,256}@`,
  raw`(?<=(?:abfs|wasb)s?://)[\w-]{1,64}@`,
);
const path = raw`[\w.*{},=%~/-]{0,1024}`;
const url = raw`[a-z][a-z\d+:]{0,30}://${user}?[\w.-]{0,255}(?::\d{1,5})?(?:/${path})?`;

/** The part of a URL before its parameters. */
export const urlStart = new RegExp(raw`^${url}[?;]`);

const fileTypes =
  'avro|csv|db|duckdb|gz|jar|jsonl?|log|ndjson|orc|parquet|sql|sqlite|tsv|txt|xlsx|zst';
const location = anyOf(
  url,
  raw`${path}\.(?:${fileTypes})`,
  raw`[.~]{0,2}/[a-z\d_.*=-]{1,255}/[a-z\d_.*=/-]{0,1024}`,
  raw`(?:localhost|[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,8}):\d{2,5}`,
);
const date = raw`\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]{5,24})?`;
const amount = raw`\d{1,5} ?(?:[kKMGT]i?B|m?s|min|[hd]|(?:second|minute|hour|day)s?)`;

export const safeValue = new RegExp(raw`^(?:${location}|${date}|${amount}|\W{0,2}|\\[nt])$`);
export const safeWord =
  /^(?:true|false|on|off|auto|none|utf-?8|hex|base64|gzip|snappy|zstd|avro|orc|parquet|(?:csv|tsv|tabseparated|json)(?:withnames|eachrow)?)$/i;
