import { anyOf, notAfter, raw } from '../patterns.ts';

/** Whether a field or option of this name holds a credential. */
export function isCredentialName(name: string): boolean {
  return endsInName.test(name);
}

/** Whether the text has a word that could name a credential. */
export function mentionsCredential(text: string): boolean {
  return holdsName.test(text);
}

/** How the name of a credential ends. `token_count` and `password_policy` name none. */
export const name = `${anyOf(
  'pass(?:words?|wd|phrase|code)|pwd|secrets?|credentials?|authorization',
  notAfter('unexpected ', 'token'),
  raw`(?:secret|sas)(?:\.[\w-]{1,63}){1,5}\.core\.windows\.net`,
  raw`account\.key(?:\.[\w-]{1,63}){1,8}`,
  'access[ _.-]?key(?:[ _.-]?id)?',
  '(?:api|account|private|secret|shared|master|symmetric|encryption|signing|sas|auth)[ _.-]?key',
  notAfter('[a-z]', '(?:pass|auth)'),
  `(?:signature|${notAfter('[a-z]', 'sig')})(?==)`,
)}(?:[_.-]?(?:key|value|string|hash))?`;

const endsInName = new RegExp(`${name}$`, 'i');
const holdsName = new RegExp(name, 'i');
