import { Document, isNode, isScalar, visit, type YAMLMap } from 'yaml';
import { type Config, configSchema } from '../../../shared/config/config.ts';
import { builtInQueues } from '../../../shared/config/queue-settings.ts';
import type { Rule } from '../../../shared/config/rule.ts';
import { parse } from '../../../shared/core/parse.ts';
import { Differences } from './differences.ts';
import { fitGates } from './fit-gates.ts';
import { groupTree, type Member, variable } from './group-tree.ts';
import { readResourceGroups } from './resource-groups.ts';
import { selectorRules } from './selector-rules.ts';

export interface Imported {
  /** The configuration as a file, with comments. */
  yaml: string;
  config: Config;
  /** Each setting that is left out or works differently, and why. */
  differences: string[];
}

/** Turns Trino's `resource-groups.json` into a configuration that is sure to be valid. */
export function importTrino(file: unknown): Imported {
  const { roots, selectors, others } = readResourceGroups(file);
  const differences = new Differences();
  const selected = new Set(selectors.map(({ group }) => group));
  const trees = groupTree(roots, selected, differences);
  const names = nameAll(trees.flatMap((tree) => fitGates(tree, differences)));
  const queueOfGroup = new Map(
    [...names].flatMap(([member, name]) => ('leaf' in member ? [[member.leaf, name]] : [])),
  );
  const rules = selectorRules(selectors, queueOfGroup, differences);
  differences.allLeftOut('top level', others);

  const document = documentOf(names, rules);
  const { lines } = differences;
  if (lines.length > 0) document.comment = comment('What differs from Trino:', ...lines);
  const config = parse(configSchema, document.toJS());
  return { yaml: document.toString({ lineWidth: 0 }), config, differences: lines };
}

/** Names each member after its path: `global.adhoc` is `global-adhoc`. */
function nameAll(roots: Member[]): Map<Member, string> {
  const names = new Map<Member, string>();
  const taken = new Set([...builtInQueues, 'constructor']);
  function add(member: Member): void {
    const words = member.path.replace(variable, '').match(/[A-Za-z0-9]+(_+[A-Za-z0-9]+)*/g);
    const stem = (words ?? ['group']).join('-').slice(0, 58);
    let name = stem;
    for (let n = 2; taken.has(name); n++) name = `${stem}-${n}`;
    taken.add(name);
    names.set(member, name);
    if ('members' in member) member.members.forEach(add);
  }
  roots.forEach(add);
  return names;
}

function documentOf(names: Map<Member, string>, rules: Rule[]): Document {
  const document = new Document({});
  document.commentBefore = comment("Imported from Trino's resource groups.");
  function add(section: string, name: string, origin: string, settings: object): void {
    if (!document.has(section)) document.set(section, document.createNode({}));
    const key = Object.assign(document.createNode(name), { commentBefore: comment(origin) });
    (document.get(section) as YAMLMap).add({ key, value: document.createNode(settings) });
  }
  for (const [member, name] of names) {
    if ('members' in member) continue;
    add('queues', name, member.leaf, { limit: member.limit, ...member.settings });
  }
  for (const [member, name] of names) {
    if (!('members' in member)) continue;
    const shares = Object.fromEntries(member.members.map((each) => [names.get(each), each.weight]));
    add('capacities', name, member.path, { limit: member.limit, shares });
  }
  const tidy = rules.map(({ name, when, ...action }) =>
    Object.keys(when).length > 0 ? { name, when, ...action } : { name, ...action },
  );
  document.set('rules', document.createNode(tidy));
  visit(document, {
    Pair(_, { key, value }) {
      if (isScalar(key) && key.value === 'when' && isNode(value))
        Object.assign(value, { flow: true });
    },
  });
  return document;
}

const comment = (...lines: string[]) =>
  lines.map((line) => ` ${line.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' ')}`).join('\n');
