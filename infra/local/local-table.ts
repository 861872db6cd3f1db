import { setTimeout as delay } from 'node:timers/promises';
import {
  CreateTableCommand,
  DescribeTableCommand,
  type DynamoDBClient,
  type KeySchemaElement,
  type TableDescription,
} from '@aws-sdk/client-dynamodb';
import type { Connection } from '../../shared/aws/client-options.ts';
import { dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import { dynaliteServer } from './dynalite-server.ts';
import { listenPrivately, type Stop } from './listen.ts';
import { StartError } from './start-error.ts';
import { type Level, TableFiles } from './table-files.ts';

/** Starts dynalite on the data folder, where only this user's processes can reach it. */
export async function startEmbeddedTable(
  dataDir: string,
): Promise<{ connection: Connection; stop: Stop }> {
  const files = await TableFiles.open(dataDir);
  await files.write(dropUnfinishedTables);
  const { socketPath, stop } = await listenPrivately(dynaliteServer(files));
  return {
    connection: { endpoint: 'http://127.0.0.1', socketPath },
    stop: () => stop().finally(() => files.close()),
  };
}

/** Killed while it created a table, dynalite leaves that table, still empty, unusable for ever. */
async function dropUnfinishedTables(level: Level): Promise<void> {
  for await (const [key, table] of level.iterator({ gt: 'table~', lt: 'table\x7f' })) {
    if ((table as TableDescription).TableStatus === 'CREATING') await level.del(key);
  }
}

/** Creates the table unless it is there, and waits until it can be used. */
export async function ensureTable(connection: Connection, name: string): Promise<void> {
  const client = dynamoClient(connection);
  await createTable(client, name).finally(() => client.destroy());
}

async function createTable(client: DynamoDBClient, name: string): Promise<void> {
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
