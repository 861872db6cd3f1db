// Long runs of the simulations: npm run simulate-faults -- --help
import { inspect } from 'node:util';
import { Command, Option } from 'commander';
import { Expression, Placeholders, updateExpression } from '../../shared/platform/expression.ts';
import { simulations } from './simulations.ts';

const { only, from, seeds, replay } = new Command('npm run simulate-faults --')
  .addOption(new Option('--only <name>', 'run one simulation').choices(Object.keys(simulations)))
  .option('--from <seed>', 'the first seed', Number, 1)
  .option('--seeds <count>', 'how many seeds', Number, 10_000)
  .option('--replay <seed>', 'run one seed, and print all that happens', Number)
  .parse()
  .opts();

for (const [name, simulate] of Object.entries(simulations)) {
  if (only && name !== only) continue;
  if (replay === undefined) await runSeeds(name, simulate);
  else console.log(await simulate(replay, { trace }));
}

async function runSeeds(name, simulate) {
  const totals = { seeds: 0, failed: 0 };
  // A fleet's seed takes as long as several hundred of the others, and a launcher's as ten.
  const count = Math.ceil(seeds / ((!only && { fleet: 400, launchers: 10 }[name]) || 1));
  for (let seed = from; seed < from + count; seed++) {
    totals.seeds++;
    try {
      for (const [what, figure] of Object.entries(await simulate(seed))) {
        const before = totals[what] ?? 0;
        totals[what] = what.startsWith('longest') ? Math.max(before, figure) : before + figure;
      }
    } catch (error) {
      totals.failed++;
      process.exitCode = 1;
      console.log(`--only ${name} --replay ${seed}: ${error.message}`);
    }
    if (totals.seeds % 5000 === 0 || totals.seeds === count)
      console.log(name, JSON.stringify(totals));
  }
}

function trace(...parts) {
  const show = (part) =>
    typeof part === 'string'
      ? part
      : inspect(readable(part), { depth: 5, breakLength: Infinity, compact: true });
  console.log(parts.map(show).join(' '));
}

/** Writes the expressions among a store call's arguments as text. */
function readable(part) {
  if (Array.isArray(part)) return part.map(readable);
  const isChanges = part?.set || part?.remove || part?.add;
  if (!(part instanceof Expression || (isChanges && !(part instanceof Map)))) return part;
  const request = new Placeholders();
  const text = request.render(part instanceof Expression ? part : updateExpression(part));
  return text.replaceAll(
    /[#:]\w+/g,
    (token) =>
      request.names[token] ??
      inspect(request.values[token], { breakLength: Infinity, compact: true }),
  );
}
