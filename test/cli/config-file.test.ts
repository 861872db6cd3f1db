import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readConfigFile } from '../../shared/config/config-file.ts';
import { scratchFolder } from '../support/sluice.ts';

const yaml = `# Queues of the café
queues:
  etl:
    limit: 4
rules:
  - { name: runaway, when: { user: José, minCost: 1e12 }, reject: Ask first }
`;
const rule = { name: 'runaway', when: { user: ['José'], minCost: 1e12 }, reject: 'Ask first' };
const document = { queues: { etl: { limit: 4 } }, rules: [rule] };
const json = JSON.stringify(document, null, '\t');

async function read(content) {
  const path = join(await scratchFolder(), 'sluice config.txt');
  await writeFile(path, content);
  return readConfigFile(path);
}

const savings = {
  'as it is': (text) => text,
  'with a byte-order mark and CRLF': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'by PowerShell 5, in UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'with CR': (text) => text.replaceAll('\n', '\r'),
  'with spaces at the ends of lines': (text) => `\n${text.replaceAll('\n', ' \n')}\n\n`,
};

it.each(Object.entries(savings))('reads YAML and JSON saved %s', async (_name, save) => {
  expect(await read(save(yaml))).toMatchObject(document);
  expect(await read(save(json))).toMatchObject(document);
});

it.each([
  ['is empty', '\ufeff\r\n'],
  ['is empty', '# exported\n---\n'],
  ['not in UTF-8', Buffer.from(yaml, 'latin1')],
  ['not in UTF-8', Buffer.from(yaml, 'utf16le')],
  ['Line 4 has a no-break space', yaml.replace('limit: ', 'limit:\u00a0')],
  ['Tabs are not allowed', yaml.replace('  etl', '\tetl')],
  ['keys must be unique', `${yaml}queues: {}`],
  ['control character', 'rules: [{ name: r, when: { user: "CORP\\ann" }, reject: no }]'],
  ['curly quotes', 'rules: [{ name: r, when: { user: “bob” }, reject: no }]'],
  ['digits alone', 'costThreshold: 30,000,000'],
  ['multiple documents', `${yaml}---\n${yaml}`],
])('refuses a file that could be misread, and says why: %s', async (cause, content) => {
  await expect(read(content)).rejects.toThrow(cause);
});

it('keeps a user whose name reads as a number', async () => {
  const { pools } = await read('pools: { users: { 007: { size: 2 } } }');
  expect(Object.keys(pools.users)).toEqual(['007']);
});

it('merges the keys of an anchor', async () => {
  const { queues } = await read('queues: { a: &base { limit: 3 }, b: { <<: *base } }');
  expect(queues.b.limit).toBe(3);
});
