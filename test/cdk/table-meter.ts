import { GetItemCommand } from '@aws-sdk/client-dynamodb';
import { dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { tableSchema } from '../../shared/aws/table-schema.ts';
import { isWrite } from '../support/shared-store.ts';

/**
 * Runs `work`, and adds up what DynamoDB would charge for its requests. It leaves out reads of the
 * configuration, which a function makes by the clock and not by the call.
 */
export async function meter({ proxy, tableName }, work) {
  const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };
  const client = dynamoClient({ endpoint: proxy.url, region: 'us-east-1', credentials });
  const read = async (Key) =>
    (await client.send(new GetItemCommand({ TableName: tableName, Key }))).Item ?? {};
  const bill = { requests: 0, writeUnits: 0, indexUnits: 0, readUnits: 0 };

  const passOn = proxy.intercept;
  proxy.intercept = async (request, forward) => {
    const input = JSON.parse(request.text);
    // Sluice's own gets are all consistent, so one that is not is the meter's.
    const isMeters = request.action === 'GetItem' && !input.ConsistentRead;
    if (isMeters || input.Key?.pk.S === 'config') return forward();
    bill.requests++;
    if (!isWrite(request)) {
      const reply = await forward();
      bill.readUnits += readUnits(input, JSON.parse(reply.body));
      return reply;
    }
    const { pk, sk } = input.Key ?? input.Item;
    const before = await read({ pk, sk });
    const reply = await forward();
    const after = await read({ pk, sk });
    bill.writeUnits += units(Math.max(itemBytes(before), itemBytes(after)), 1024);
    bill.indexUnits += indexWrites(before, after);
    return reply;
  };
  await work();
  proxy.intercept = passOn;
  client.destroy();
  return bill;
}

const units = (bytes, unit) => Math.max(Math.ceil(bytes / unit), 1);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function readUnits({ RequestItems, IndexName }, { Item = {}, Items, Responses }) {
  if (Items) return units(sum(Items.map(itemBytes)), 4096) / (IndexName ? 2 : 1);
  if (!Responses) return units(itemBytes(Item), 4096);
  const [[{ Keys }], [found]] = [Object.values(RequestItems), Object.values(Responses)];
  return Keys.length - found.length + sum(found.map((item) => units(itemBytes(item), 4096)));
}

/** An entry that comes or goes costs one write, and one that moves costs two. */
function indexWrites(before, after) {
  const keys = tableSchema.indexes.map((index) => [before[index]?.S, after[index]?.S]);
  return keys
    .filter(([from, to]) => from !== to)
    .flat()
    .filter(Boolean).length;
}

function itemBytes(item) {
  return sum(
    Object.entries(item).map(([name, value]) => Buffer.byteLength(name) + valueBytes(value)),
  );
}

function valueBytes({ S, N, B, M, L, SS }) {
  if (S !== undefined) return Buffer.byteLength(S);
  if (N !== undefined) return Math.ceil(N.replaceAll(/\D/g, '').length / 2) + 1;
  if (B !== undefined) return Buffer.byteLength(B, 'base64');
  if (M) return 3 + itemBytes(M) + Object.keys(M).length;
  if (L) return 3 + sum(L.map(valueBytes)) + L.length;
  return SS ? Buffer.byteLength(SS.join('')) : 1;
}
