import { type Command, InvalidArgumentError } from 'commander';
import { type Address, parseAddress } from '../../proxy/core/address.ts';
import { amount, choice, count, examples, lazily, serverCommand } from './definitions.ts';

export function addProxyCommands(program: Command): void {
  const proxy = program
    .commandsGroup('Admission:')
    .command('proxy')
    .description("admit an engine's queries, with no change to its clients");

  proxyCommand(proxy, 'postgres')
    .description('stand between Postgres and its clients')
    .requiredOption('--upstream <host:port>', 'where Postgres is', address)
    .addOption(
      choice(
        '--upstream-tls <mode>',
        'TLS to Postgres; by default off on loopback, and otherwise verify',
        ...['verify', 'no-verify', 'off'],
      ),
    )
    .option('--no-explain', "do not ask for the planner's cost of a query of a new shape")
    .option('--no-notices', 'do not tell a client why it waits')
    .option('--login-seconds <n>', 'how long a client may take to log in', positive, 60)
    .addHelpText('after', examples('proxy postgres --listen 6432 --upstream 127.0.0.1:5432'))
    .action(lazily(() => import('../actions/proxy-postgres.ts'), 'proxyPostgres'));

  proxyCommand(proxy, 'trino')
    .description('stand between Trino and its clients')
    .requiredOption('--upstream <url>', 'where Trino is', origin)
    .option(
      '--advertise <url>',
      "this proxy's own address, if a load balancer is before it",
      origin,
    )
    .option('--explain', 'ask Trino how many rows a query of a new shape will read, as its cost')
    .option('--client-timeout <seconds>', 'how long a client may be silent', positive, 300)
    .option('--login-seconds <n>', 'how long a client may take to send a request', positive, 60)
    .addHelpText('after', examples('proxy trino --listen 8081 --upstream http://127.0.0.1:8080'))
    .action(lazily(() => import('../actions/proxy-trino.ts'), 'proxyTrino'));
}

/** A subcommand of `sluice proxy`, with the options that every proxy has. */
function proxyCommand(proxy: Command, engine: string): Command {
  return serverCommand(proxy, engine)
    .requiredOption('--listen <host:port>', 'where clients connect; a port is on loopback', address)
    .option('--status <host:port>', 'where to serve /health and /metrics', address)
    .option('--token-file <file>', 'a token for Sluice, which is read again for each call')
    .option('--groups <file>', "each group's users, as YAML or JSON")
    .option('--tls-cert <file>', 'a certificate for clients, who must then use TLS')
    .option('--tls-key <file>', "that certificate's key")
    .option('--upstream-ca <file>', "the authority that signed the engine's certificate")
    .addOption(
      choice('--when-unavailable <what>', 'while Sluice is unreachable', 'run', 'refuse').default(
        'run',
      ),
    )
    .option('--drain-seconds <n>', 'how long work may go on after SIGTERM', amount, 25)
    .option('--max-connections <n>', 'how many clients may be connected', count, 5000);
}

function address(text: string): Address {
  const parsed = parseAddress(text);
  if (parsed) return parsed;
  throw new InvalidArgumentError('Give HOST:PORT, such as 127.0.0.1:6432, or a port alone.');
}

function origin(text: string): URL {
  const url = /^https?:/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url?.href === `${url?.origin}/`) return url;
  throw new InvalidArgumentError('Give a URL with no path or password, such as http://trino:8080.');
}

function positive(text: string): number {
  if (amount(text) >= 1 && amount(text) <= 86_400) return amount(text);
  throw new InvalidArgumentError('Give a number from 1 to 86400.');
}
