// A long run on a faulty network: npm run faulty-network -- --help
import { Command } from 'commander';
import { runFaultyNetwork } from './faulty-network.ts';

const options = new Command('npm run faulty-network --')
  .option('--seconds <n>', 'how long the faults last', Number, 300)
  .option('--fault-rate <share>', "the share of the stores' requests that go wrong", Number, 0.1)
  .option('--kill-every-seconds <n>', 'the pause between kills of a server', Number, 20)
  .option('--seed <n>', 'for the choice of faults', Number, 1)
  .parse()
  .opts();

const { violations, ...figures } = await runFaultyNetwork(options);
const { grants, staleEntries, heapMb } = figures;
if (staleEntries * 1000 >= grants) violations.push('1 grant in 1,000 or more was a stale entry');
// The first half is left out: the heap grows while code is compiled.
const [settled, ...later] = heapMb.slice(Math.floor(heapMb.length / 2));
if (Math.max(...later) > settled * 1.1) violations.push('the heap grew by more than a tenth');

console.log(figures);
console.log(violations.length > 0 ? violations.join('\n') : 'All held.');
process.exitCode = violations.length > 0 ? 1 : 0;
