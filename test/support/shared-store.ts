import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { onTestFinished } from 'vitest';
import { dynaliteServer } from '../../infra/local/dynalite-server.ts';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { dynamoClient } from '../../shared/aws/dynamo-table.ts';
import { movableClock, startSluice } from './sluice.ts';
import { startStoreProxy } from './store-proxy.ts';

/** One DynamoDB behind a proxy, for tests that run several servers, count requests or make faults. */
export async function startSharedStore() {
  const endpoint = process.env.SLUICE_TEST_DYNAMODB ?? (await startDynalite());
  const proxy = await startStoreProxy(endpoint);
  onTestFinished(proxy.stop);
  const tableName = `sluice-${randomUUID()}`;
  const clock = movableClock();

  return {
    proxy,
    clock,
    tableName,

    startServer: (options = {}) =>
      startSluice({
        clock,
        dynamodbEndpoint: proxy.url,
        ...options,
        settings: { tableName, ...options.settings },
      }),

    /**
     * Runs `work`, and returns its store requests grouped into dependent round trips. Replies are
     * held until no more requests come, so requests in one group cannot have waited for each other.
     */
    async roundTrips(work) {
      const trips = [];
      let open;
      proxy.intercept = async (request, forward) => {
        if (!open) {
          open = { requests: [] };
          open.closed = whenQuiet(open.requests).then(() => {
            open = undefined;
          });
          trips.push(open.requests);
        }
        open.requests.push(request);
        await open.closed;
        return forward();
      };
      const result = await work();
      proxy.intercept = (_request, forward) => forward();
      return { result, trips };
    },

    /** Everything in the table. */
    async items() {
      const credentials = { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' };
      const client = dynamoClient({ endpoint, region: 'us-east-1', credentials });
      const items = [];
      let ExclusiveStartKey;
      do {
        const page = await client.send(
          new ScanCommand({ TableName: tableName, ExclusiveStartKey }),
        );
        items.push(...page.Items.map((item) => unmarshall(item)));
        ExclusiveStartKey = page.LastEvaluatedKey;
      } while (ExclusiveStartKey);
      client.destroy();
      return items;
    },
  };
}

export const isWrite = ({ action }) => /^(Put|Update|Delete)Item$/.test(action);

/** Many short turns, and not one long timer, which a stalled process would find due at once. */
async function whenQuiet(requests) {
  for (let quietTurns = 0; quietTurns < 15; ) {
    const seen = requests.length;
    await delay(10);
    quietTurns = seen === requests.length ? quietTurns + 1 : 0;
  }
}

async function startDynalite() {
  const server = dynaliteServer();
  onTestFinished(() => stopListening(server));
  return listenOnLoopback(server, 0);
}
