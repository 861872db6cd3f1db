import { type Command, InvalidArgumentError } from 'commander';
import { type Address, parseAddress } from '../../proxy/core/address.ts';
import { amount, choice, count, serverCommand } from './definitions.ts';

export function addProxyCommands(program: Command): void {
  program
    .commandsGroup('Admission:')
    .command('proxy')
    .description("admit an engine's queries, with no change to its clients");
}

/** A subcommand of `sluice proxy`, with the options that every proxy has. */
export function proxyCommand(proxy: Command, engine: string): Command {
  return serverCommand(proxy, engine)
    .requiredOption('--listen <host:port>', 'where clients connect; a port is on loopback', address)
    .option('--status <host:port>', 'where to serve /health and /metrics', address)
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
