import { type Command, InvalidArgumentError } from 'commander';

export interface ServeOptions {
  port: number;
  dataDir: string;
  config?: string;
  launchers?: string;
  dynamodbEndpoint?: string;
  s3Endpoint?: string;
  verbose?: boolean;
}

export const defaultDataDir = '.sluice';

/** The file in the data folder that tells the CLI where the server is, as `{ "url": ... }`. */
export const serverFile = 'server.json';

/** Adds the flags of local mode to a command. */
export function withServeOptions(command: Command): Command {
  return command
    .option('--port <n>', 'port on 127.0.0.1; 0 picks a free one', parsePort, 4780)
    .option('--data-dir <dir>', 'where data lasts between runs', defaultDataDir)
    .option('--config <file>', 'a configuration, as YAML or JSON, to apply at the start')
    .option('--launchers <file>', 'the commands that start engines, as YAML or JSON')
    .option('--dynamodb-endpoint <url>', 'use this DynamoDB, not the embedded one', parseUrl)
    .option('--s3-endpoint <url>', 'use this S3, not the embedded one', parseUrl)
    .option('--verbose', 'log every request');
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('It must be a number from 0 to 65535.');
}

function parseUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('It must be a URL, like http://127.0.0.1:8000.');
}
