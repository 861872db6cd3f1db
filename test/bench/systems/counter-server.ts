// One DynamoDB counter for each queue, behind HTTP, with no tokens, expiry or history.
import { createServer } from 'node:http';
import { listenOnLoopback } from '../../../infra/local/listen.ts';
import { ensureTable } from '../../../infra/local/local-table.ts';
import { DynamoTable, dynamoClient } from '../../../shared/aws/dynamo-table.ts';
import { expr } from '../../../shared/platform/expression.ts';

const connection = {
  endpoint: JSON.parse(process.argv[2]).dynamodbEndpoint,
  region: 'us-east-1',
  credentials: { accessKeyId: 'none', secretAccessKey: 'none' },
};
const client = dynamoClient(connection);
await ensureTable(connection, 'counters');
const table = new DynamoTable(client, 'counters');

const add = (queue, amount, when) =>
  table.update({ pk: queue, sk: 'gate' }, { add: [expr`#held ${amount}`] }, when);

const actions = {
  take: (queue, limit) => add(queue, 1, expr`attribute_not_exists(#held) OR #held < ${limit}`),
  give: (queue) => add(queue, -1),
};

const server = createServer(async ({ url }, response) => {
  const [, action, queue, limit] = url.split('/');
  const status = await actions[action](queue, Number(limit)).then(
    (counter) => (counter ? 200 : 429),
    () => 503,
  );
  response.writeHead(status).end();
});
console.log(await listenOnLoopback(server, 0));
