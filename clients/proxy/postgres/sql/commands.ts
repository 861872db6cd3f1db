import { type SqlToken, sqlTokens } from '../../../../shared/masking/sql-tokens.ts';

/** One command of a text, which may have several between semicolons. */
export interface Command {
  /** Its first word, in lower case. For `WITH`, it is the verb that follows, or one that writes. */
  verb: string;
  /** Whether its words show that it takes locks which others may wait for. */
  locks: boolean;
  /** Its first few tokens. */
  opening: SqlToken[];
}

const setOf = (words: string) => new Set(words.split(' '));
const writingVerbs = setOf('insert update delete merge');
const lockingWords = /^(?:update|share|into|pg_(?:try_)?advisory_xact_lock\w*)$/;
const openingLength = 64;

/** Splits a text into its commands, and gives its comments beside them. */
export function readCommands(sql: string): { commands: Command[]; comments: string[] } {
  const commands: Command[] = [];
  const comments: string[] = [];
  let command: Command | undefined;
  let previous = '';
  for (const token of sqlTokens(sql)) {
    if (token.type === 'comment') {
      comments.push(token.text);
      continue;
    }
    if (token.text === ';') command = undefined;
    else {
      if (!command) {
        command = { verb: '', locks: false, opening: [] };
        commands.push(command);
      }
      if (command.opening.length < openingLength) command.opening.push(token);
      if (token.type === 'word') takeWord(command, token.text.toLowerCase(), previous);
    }
    previous = token.text;
  }
  return { commands, comments };
}

function takeWord(command: Command, word: string, previous: string): void {
  command.verb ||= word;
  command.locks ||= lockingWords.test(word);
  const beginsClause = previous === '(' || previous === ')';
  if (command.verb === 'with' && beginsClause && writingVerbs.has(word)) command.verb = word;
}

const lightVerbs = setOf(
  'begin start commit end rollback abort savepoint release set reset show discard prepare deallocate close listen unlisten notify lock identify_system timeline_history start_replication base_backup upload_manifest create_replication_slot read_replication_slot alter_replication_slot drop_replication_slot',
);
const queryVerbs = setOf('select with values table');
const otherVerbs = setOf(
  'insert update delete merge copy call do explain create alter drop truncate comment grant revoke refresh reindex cluster vacuum analyze checkpoint execute declare fetch move unload',
);

/** Whether it does no work to speak of, or must never wait because it frees what others need. */
export const isLight = ({ verb }: Command) => lightVerbs.has(verb);

export const isQuery = ({ verb }: Command) => queryVerbs.has(verb);

export const hasPlan = (command: Command) => isQuery(command) || writingVerbs.has(command.verb);

export const endsTransaction = ({ verb }: Command) =>
  /^(?:commit|end|rollback|abort|prepare)$/.test(verb);

/** Whether it fails, or means something else, once a query has taken the transaction's snapshot. */
export const mustComeFirst = ({ verb, opening }: Command) =>
  verb === 'lock' ||
  (lightVerbs.has(verb) &&
    opening.some(({ text }) => /^(?:transaction.*|isolation|read|deferrable)$/i.test(text)));

/** What rules see as `queryType`. A word that is no verb may be anything, so it is not repeated. */
export function kindOf(command: Command): string {
  if (isQuery(command)) return 'SELECT';
  return otherVerbs.has(command.verb) ? command.verb.toUpperCase() : 'OTHER';
}
