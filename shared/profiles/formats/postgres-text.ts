import { invalid } from '../json/sent-json.ts';
import { startOf } from './format.ts';

/** Where `auto_explain` starts a plan. In `jsonlog` the line break is escaped. */
const loggedPlan = /duration: ([\d.]+) ms\s+plan:(?:\\r)?(\\n)?/g;
/** Other names of zones, such as `CST`, mean different things in different places. */
const timestamp = /(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d(?:\.\d+)?) (?:UTC|GMT|([+-]\d\d):?(\d\d)?)\b/;
const psqlHeader = /^(?:[A-Z]+\r?\n)*\s*"?QUERY PLAN"? *\r?\n(?:-+\r?\n)?/;
const textPlan = /\((?:cost=\d+\.\d\d\.\.|actual (?:time|rows)=)/;

/** The JSON of the plan in what psql printed, or in a piece of the server's log in any of its formats. */
export function planInText(text: Buffer): Buffer | undefined {
  const start = startOf(text);
  if (/^\s*[[{]/.test(start) && !/^\s*\{"timestamp":/.test(start)) return undefined;
  const whole = text.toString();
  const json = psqlHeader.test(start) ? printed(whole) : logged(whole);
  if (json && /^\s*[[{]/.test(json)) return Buffer.from(json);
  if (json === undefined && !textPlan.test(start)) return undefined;
  const how = 'Use EXPLAIN (ANALYZE, FORMAT JSON), or set auto_explain.log_format to json.';
  throw invalid(`This is a plan of Postgres's, but not as JSON. ${how}`);
}

/** psql ends each line of a value with `+`, or with `--csv` quotes it. */
function printed(output: string): string {
  const value = output.replace(psqlHeader, '');
  if (value.startsWith('"')) return csvValue(value);
  const end = value.search(/^\(1 row\)/m);
  return (end < 0 ? value : value.slice(0, end)).replace(/\+\r?$/gm, '');
}

/** The entry's time and duration stand outside its JSON, and are added as two fields. */
function logged(log: string): string | undefined {
  const [entry, ...others] = log.matchAll(loggedPlan);
  if (!entry) return undefined;
  if (others.length > 0)
    throw invalid(`This log holds ${others.length + 1} plans. Send the entry of one.`);
  const prefix = log.slice(log.lastIndexOf('\n', entry.index) + 1, entry.index);
  const plan = message(log.slice(entry.index + entry[0].length), prefix, entry[2] !== undefined);
  const [, day, time, hours, minutes = '00'] = timestamp.exec(prefix) ?? [];
  const loggedAt = day && `${day}T${time}${hours ? `${hours}:${minutes}` : 'Z'}`;
  const added = JSON.stringify({ 'Logged At': loggedAt, Duration: Number(entry[1]) });
  return plan.replace(/^\s*\{/, `${added.slice(0, -1)},`);
}

function message(rest: string, prefix: string, isJsonLog: boolean): string {
  if (isJsonLog) return jsonValue(rest);
  if (prefix.endsWith(',"')) return csvValue(`"${rest}`);
  // The lines of an entry after its first begin with a tab, and only its last brace follows that at once.
  const end = /^\t?\}/m.exec(rest);
  return end ? rest.slice(0, end.index + end[0].length) : rest;
}

function csvValue(quoted: string): string {
  let end = quoted.indexOf('"', 1);
  while (end >= 0 && quoted[end + 1] === '"') end = quoted.indexOf('"', end + 2);
  return quoted.slice(1, end < 0 ? undefined : end).replaceAll('""', '"');
}

/** The plan's own last brace is the only one at the start of a line. */
function jsonValue(escaped: string): string {
  try {
    return JSON.parse(`"${escaped.slice(0, escaped.indexOf('\\n}"'))}\\n}"`);
  } catch {
    return '';
  }
}
