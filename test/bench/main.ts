import { writeFileSync } from 'node:fs';
import { arch, availableParallelism, cpus, loadavg, platform, totalmem } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { attempt } from './attempt.ts';
import { combine, median, medianAndRange, table, tables } from './figures.ts';
import { suites } from './suites.ts';
import { systems } from './systems/systems.ts';
import { judgeTargets } from './targets.ts';
import { workloads } from './workloads.ts';

const help = `
Without --full, --system or --workload, policy, fleet and deep run at 6 ms only, deep-3000 on http
and sdk only, and isolated-sdk only saturated. A figure is the median of the repeats, with their range.

Times leave out the overhead of API Gateway and Lambda. CPU is in percent of one core: where a store
or a server nears 100, or the sum nears all cores, that is what the run measured.`;

await new Command('npm run bench --')
  .description('Measure Sluice beside its peers, and compare the figures with its targets.')
  .addArgument(new Argument('[suite...]', 'default: all').choices(Object.keys(suites)))
  .addOption(new Option('--hop <ms...>', 'the round trip of each hop').choices(['2', '6']))
  .addOption(new Option('--system <name...>', 'only these').choices(Object.keys(systems)))
  .addOption(new Option('--workload <name...>', 'only these').choices(Object.keys(workloads)))
  .option(
    '--full',
    'every workload on every system at each hop, all profile shapes, and the tenfold sizes',
  )
  .option('--repeat <n>', 'how many times to run it all', parseCount, 1)
  .option('--json <file>', "also write the medians, the targets and each repeat's figures")
  .addHelpText('after', help)
  .action(bench)
  .parseAsync();

// Callers that a deep line left behind may still be trying to reach their stopped server.
process.stdout.write('', () => process.exit());

async function bench(chosenSuites, { hop, system, workload, full, repeat, json }) {
  // Exiting, unlike being killed, stops the programs that were started.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  const machine = describeMachine();
  const choice = {
    hops: (hop ?? [6, 2]).map(Number),
    systems: system ?? Object.keys(systems),
    workloads: workload ?? Object.keys(workloads),
    full,
    everyRun: Boolean(full || system || workload),
  };
  const repeats = [];
  while (repeats.length < repeat) {
    const figures = {};
    const runs = new Map();
    for (const name of chosenSuites.length > 0 ? chosenSuites : Object.keys(suites)) {
      figures[name] = await attempt(name, () => suites[name]({ ...choice, runs }));
    }
    repeats.push(figures);
  }

  const medians = combine(repeats, median);
  const isWhole = chosenSuites.length === 0 && !hop && !system && !workload;
  const targets = judgeTargets(medians).filter(({ met }) => met || isWhole);
  const sections = Object.entries(combine(repeats, medianAndRange)).flatMap(([name, figures]) =>
    tables(figures, [name]),
  );
  const targetTable = table([['what', 'target', 'measured', 'met'], ...targets.map(Object.values)]);
  console.log([`\n${machine}`, ...sections, '## Targets', targetTable].join('\n\n'));
  if (json) writeFileSync(json, JSON.stringify({ machine, medians, targets, repeats }, null, 2));
}

function describeMachine() {
  const cores = `${availableParallelism()} cores (${cpus()[0]?.model})`;
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
  const load = `load ${loadavg()[0].toFixed(1)} at the start`;
  return `${platform()} ${arch()}, ${cores}, ${memory}, Node ${process.version}, ${load}`;
}

function parseCount(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, from 1.');
}
