import {
  CreateTableCommand,
  type KeySchemaElement,
  type TableDescription,
  waitUntilTableExists,
} from '@aws-sdk/client-dynamodb';
import type { Connection } from '../../shared/aws/client-options.ts';
import { dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import { dynaliteServer } from './dynalite-server.ts';
import { listenPrivately, type Stop } from './listen.ts';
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
  const { partitionKey, sortKey, indexes, indexSortKey } = tableSchema;
  const create = new CreateTableCommand({
    TableName: name,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [partitionKey, sortKey, indexSortKey, ...indexes].map(
      (AttributeName) => ({ AttributeName, AttributeType: 'S' }),
    ),
    KeySchema: keySchema(partitionKey, sortKey),
    GlobalSecondaryIndexes: indexes.map((index) => ({
      IndexName: index,
      KeySchema: keySchema(index, indexSortKey),
      Projection: { ProjectionType: 'KEYS_ONLY' },
    })),
  });
  const client = dynamoClient(connection);
  try {
    await client.send(create).catch((error: Error) => {
      if (error.name !== 'ResourceInUseException') throw error;
    });
    const seconds = { minDelay: 0.02, maxDelay: 1, maxWaitTime: 30 };
    await waitUntilTableExists({ client, ...seconds }, { TableName: name });
  } finally {
    client.destroy();
  }
}

function keySchema(partitionKey: string, sortKey: string): KeySchemaElement[] {
  return [
    { AttributeName: partitionKey, KeyType: 'HASH' },
    { AttributeName: sortKey, KeyType: 'RANGE' },
  ];
}
