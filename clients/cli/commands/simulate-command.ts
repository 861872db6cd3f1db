import type { Command } from 'commander';
import { choice, count, examples, lazily, repeated } from './definitions.ts';

export function addSimulateCommand(program: Command): void {
  program
    .command('simulate <log...>')
    .summary('replay a query log, to try a configuration before you apply it')
    .description(
      'Replay the history of Sluice, Trino, Postgres, Dremio, Snowflake, Redshift, BigQuery, ' +
        'Databricks, Athena or ClickHouse, or any other CSV or JSON. - is standard input.',
    )
    .option('--config <file>', 'a configuration to try (repeatable; default: built-in)', repeated)
    .option('--group <name=users>', "a group's members, such as etl=ann,bob (repeatable)", repeated)
    .option('--users <n>', 'how many users to list (default: 10, and 100 on the page)', count)
    .option('--html <file>', 'also write a page with charts')
    .option('--json', 'print JSON, for scripts')
    .optionsGroup('Where a file leaves it open:')
    .option('--column <field=heading>', 'such as user=login or wait=held_ms (repeatable)', repeated)
    .addOption(
      choice('--duration-unit <unit>', 'of bare durations', 'ns', 'us', 'ms', 's', 'min', 'h'),
    )
    .addOption(choice('--date-order <order>', 'of dates such as 01/02/2027', 'dmy', 'mdy'))
    .addOption(choice('--decimal <mark>', 'of numbers such as 1,234', 'point', 'comma'))
    .option('--time-zone <zone>', 'of times that name none, such as Europe/Paris')
    .option('--encoding <name>', 'such as windows-1252 or utf-16 (default: utf-8)')
    .addHelpText(
      'after',
      examples(
        'simulate queries.json --config now.yaml --config next.yaml --html what-if.html',
        'simulate history.csv --column start=began --column run=took_ms',
        'jobs export --since 7d | sluice simulate - --config next.yaml',
      ),
    )
    .action(lazily(() => import('../actions/simulate.ts'), 'simulateCommand'));
}
