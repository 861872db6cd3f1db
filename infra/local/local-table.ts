/// <reference path="./embedded-stores.d.ts" />
import type { Server, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import {
  CreateTableCommand,
  DescribeTableCommand,
  type DynamoDBClient,
  type KeySchemaElement,
} from '@aws-sdk/client-dynamodb';
import { ClassicLevel } from 'classic-level';
import dynalite from 'dynalite';
import dynaliteDb from 'dynalite/db/index.js';
import type { Connection } from '../../shared/aws/client-options.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import { listenPrivately, type Stop } from './listen.ts';
import { StartError } from './start-error.ts';

// dynalite lacks `ReturnValuesOnConditionCheckFailure`, by which a write learns an item's format.
const { checkConditional } = dynaliteDb;
dynaliteDb.checkConditional = (request, item) => {
  const failure = checkConditional(request, item);
  if (failure) failure.body.Item = item;
  return failure;
};

/** Starts dynalite on the data folder, where only this user's processes can reach it. */
export async function startEmbeddedTable(
  dataDir: string,
): Promise<{ connection: Connection; stop: Stop }> {
  const path = join(dataDir, 'dynamodb');
  await prepareFolder(path, dataDir);
  const { socketPath, stop } = await listenPrivately(dynaliteServer(path));
  return { connection: { endpoint: 'http://127.0.0.1', socketPath }, stop };
}

/** dynalite, in memory if it has no path. It closes its database only once no request is using it. */
export function dynaliteServer(path?: string): Server {
  const server = dynalite({ path, createTableMs: 0 });
  const unanswered = new Set<ServerResponse>();
  server.on('request', (_request, response: ServerResponse) => {
    unanswered.add(response);
    response.once('finish', () => unanswered.delete(response));
  });
  // A request whose client has gone runs on, and would crash the process if the database closed.
  const isRunning = ({ req, writableEnded }: ServerResponse) => req.readableEnded && !writableEnded;
  const close = server.close.bind(server);
  server.close = (callback) => {
    if ([...unanswered].some(isRunning)) setTimeout(() => server.close(callback), 10);
    else close(callback);
    return server;
  };
  return server;
}

/**
 * Opens dynalite's database once before it does. LevelDB's lock dies with its process, so it tells
 * a live server from a killed one, whereas dynalite would only crash at its first request.
 */
async function prepareFolder(path: string, dataDir: string): Promise<void> {
  const database = new ClassicLevel<string, { TableStatus: string }>(path, {
    valueEncoding: 'json',
  });
  await database.open().catch((error: Error & { cause?: { code?: string } }) => {
    if (error.cause?.code !== 'LEVEL_LOCKED') throw error;
    throw new StartError(`Another server uses ${dataDir}. Stop it, or pick another --data-dir.`);
  });
  // Killed while it created a table, dynalite leaves that table, still empty, unusable for ever.
  for await (const [key, table] of database.iterator({ gt: 'table~', lt: 'table\x7f' })) {
    if (table.TableStatus === 'CREATING') await database.del(key);
  }
  await database.close();
}

/** Creates the table unless it is there, and waits until it can be used. */
export async function ensureTable(client: DynamoDBClient, name: string): Promise<void> {
  const { partitionKey, sortKey, indexes, indexSortKey } = tableSchema;
  const create = new CreateTableCommand({
    TableName: name,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [partitionKey, sortKey, indexSortKey, ...indexes].map(
      (AttributeName) => ({
        AttributeName,
        AttributeType: 'S',
      }),
    ),
    KeySchema: keySchema(partitionKey, sortKey),
    GlobalSecondaryIndexes: indexes.map((index) => ({
      IndexName: index,
      KeySchema: keySchema(index, indexSortKey),
      Projection: { ProjectionType: 'KEYS_ONLY' },
    })),
  });
  await client.send(create).catch((error: Error) => {
    if (error.name !== 'ResourceInUseException') throw error;
  });
  // The SDK's own waiter sleeps for at least a second, which every start would pay.
  for (let tries = 0; tries < 600; tries++) {
    const { Table } = await client.send(new DescribeTableCommand({ TableName: name }));
    if (Table?.TableStatus === 'ACTIVE') return;
    await delay(50);
  }
  throw new StartError(`The table ${name} did not become active in 30 s.`);
}

function keySchema(partitionKey: string, sortKey: string): KeySchemaElement[] {
  return [
    { AttributeName: partitionKey, KeyType: 'HASH' },
    { AttributeName: sortKey, KeyType: 'RANGE' },
  ];
}
