import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  type DynamoDBClientConfig,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { chunks } from '../core/chunks.ts';
import { sleep, systemClock } from '../core/clock.ts';
import { Problem } from '../core/problem.ts';
import { settle } from '../core/settle.ts';
import {
  all,
  attribute,
  type Changes,
  Condition,
  type Expression,
  expr,
  Placeholders,
  updateExpression,
} from '../platform/expression.ts';
import { andNotNewer, type OnNewer, refusalOf } from '../platform/stored-format.ts';
import type { Key, Page, Query, Table } from '../platform/table.ts';
import { tableSchema } from '../platform/table-schema.ts';
import { type Connection, clientOptions, retryDelayMs, storeProblem } from './client-options.ts';

const maxKeysInBatch = 100;
const maxBatchRounds = 8;

type WireItem = Record<string, AttributeValue>;

export class DynamoTable implements Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get<Item extends Key>(key: Key) {
    const input = { TableName: this.#name, Key: wireKey(key), ConsistentRead: true };
    const output = await this.#client.send(new GetItemCommand(input)).catch(refuse);
    return readable<Item>([output.Item])[0];
  }

  async getMany<Item extends Key>(keys: Key[], onNewer?: OnNewer) {
    const distinct = new Map(keys.map((key) => [`${key.pk}\n${key.sk}`, wireKey(key)]));
    const batches = chunks([...distinct.values()], maxKeysInBatch);
    const found = await settle(batches.map((batch) => this.#getBatch(batch)));
    return readable<Item>(found.flat(), onNewer);
  }

  async put<Item extends Key>(item: Item, when?: Expression) {
    const input = {
      TableName: this.#name,
      Item: toWire(item),
      ...guarded(when),
    };
    const command = labelled(new PutItemCommand(input), when);
    const output = await this.#client.send(command).catch(unlessConditionFailed);
    return output !== undefined;
  }

  async update<Item extends Key>(key: Key, changes: Changes, when?: Expression) {
    const command = new UpdateItemCommand({
      TableName: this.#name,
      Key: wireKey(key),
      ReturnValues: 'ALL_NEW',
      ...guarded(when, changes),
    });
    const output = await this.#client.send(labelled(command, when)).catch(unlessConditionFailed);
    return readable<Item>([output?.Attributes])[0];
  }

  async delete<Item extends Key>(key: Key, when?: Expression) {
    const command = new DeleteItemCommand({
      TableName: this.#name,
      Key: wireKey(key),
      ReturnValues: 'ALL_OLD',
      ...guarded(when),
    });
    const output = await this.#client.send(labelled(command, when)).catch(unlessConditionFailed);
    return readable<Item>([output?.Attributes])[0];
  }

  async query<Item extends Key>(query: Query): Promise<Page<Item>> {
    const command = new QueryCommand({
      TableName: this.#name,
      IndexName: query.index,
      ConsistentRead: query.index === undefined,
      ScanIndexForward: !query.descending,
      Limit: query.limit,
      ExclusiveStartKey: query.after && toWire(query.after),
      ...expressions({ KeyConditionExpression: keyCondition(query) }),
    });
    const { Items = [], LastEvaluatedKey } = await this.#client.send(command).catch(refuse);
    return {
      items: readable<Item>(Items, query.onNewer),
      next: LastEvaluatedKey && unmarshall(LastEvaluatedKey),
    };
  }

  /** DynamoDB may answer only part of a batch, when it is large or the table is busy. */
  async #getBatch(keys: WireItem[]): Promise<WireItem[]> {
    const found: WireItem[] = [];
    let pending = keys;
    for (let round = 1; round <= maxBatchRounds; round++) {
      const RequestItems = { [this.#name]: { Keys: pending, ConsistentRead: true } };
      const output = await this.#client
        .send(new BatchGetItemCommand({ RequestItems }))
        .catch(refuse);
      found.push(...(output.Responses?.[this.#name] ?? []));
      pending = output.UnprocessedKeys?.[this.#name]?.Keys ?? [];
      if (pending.length === 0) return found;
      await sleep(systemClock, retryDelayMs(round));
    }
    throw new Problem('unavailable', 'The store is throttling reads. Try again shortly.');
  }
}

export function dynamoClient(connection: Connection = {}): DynamoDBClient {
  const config: DynamoDBClientConfig = clientOptions(connection);
  const client = new DynamoDBClient({ ...config, cacheMiddleware: true });
  client.middlewareStack.add(
    (next) => (args) => {
      const label = labels.get(args.input);
      const { headers } = args.request as { headers: Record<string, string> };
      if (label) headers['x-sluice-write'] = label;
      return next(args);
    },
    { step: 'build' },
  );
  return client;
}

/** The label of each write's condition, by its input. A cached middleware stack sees only that. */
const labels = new WeakMap<object, string>();

function labelled<Command extends { input: object }>(command: Command, when?: Expression): Command {
  if (when instanceof Condition) labels.set(command.input, when.label);
  return command;
}

function keyCondition({ index, partition, range }: Query): Expression {
  const inPartition = expr`${attribute(index ?? tableSchema.partitionKey)} = ${partition}`;
  if (!range) return inPartition;
  const sortKey = attribute(index ? tableSchema.indexSortKey : tableSchema.sortKey);
  return all(inPartition, expr`${sortKey} BETWEEN ${range.from} AND ${range.to}`);
}

/** What every write sends. A failed condition brings the item back, to show if its format was the cause. */
function guarded(when: Expression | undefined, changes?: Changes) {
  const UpdateExpression = changes && updateExpression(changes);
  return {
    ...expressions({ UpdateExpression, ConditionExpression: andNotNewer(when) }),
    ReturnValuesOnConditionCheckFailure: 'ALL_OLD' as const,
  };
}

/** DynamoDB refuses an empty map of placeholders, so each is left out unless it is used. */
function expressions<Field extends string>(fields: Record<Field, Expression | undefined>) {
  const placeholders = new Placeholders();
  const rendered: Partial<Record<Field, string>> = {};
  for (const field in fields) {
    const expression = fields[field];
    if (expression) rendered[field] = placeholders.render(expression);
  }
  const { names, values } = placeholders;
  return {
    ...rendered,
    ExpressionAttributeNames: Object.keys(names).length > 0 ? names : undefined,
    ExpressionAttributeValues: Object.keys(values).length > 0 ? toWire(values) : undefined,
  };
}

const wireKey = ({ pk, sk }: Key): WireItem => ({ pk: { S: pk }, sk: { S: sk } });
const toWire = (item: object): WireItem => marshall(item, { removeUndefinedValues: true });

/** Every item that the table hands out passes through here. */
function readable<Item extends Key>(found: (WireItem | undefined)[], onNewer?: OnNewer): Item[] {
  return found.flatMap((wire) => {
    if (!wire) return [];
    const item = unmarshall(wire) as Item;
    const refusal = refusalOf(item);
    if (!refusal) return item;
    if (!onNewer) throw refusal;
    onNewer(refusal);
    return [];
  });
}

function unlessConditionFailed(error: Error & { Item?: WireItem }): undefined {
  if (error.name !== 'ConditionalCheckFailedException') refuse(error);
  const { pk, format } = error.Item ?? {};
  if (pk && format) readable([{ pk, format }]);
}

function refuse(error: Error): never {
  if (error.name === 'ValidationException' && /^Item size/.test(error.message)) {
    throw new Problem('too-large', 'The record has grown to the 400 KB that it can hold.');
  }
  throw storeProblem(error);
}
