/// <reference path="./embedded-stores.d.ts" />
import { Server } from 'node:http';
import { Readable } from 'node:stream';
import { callbackify } from 'node:util';
import dynalite from 'dynalite';
import stores, { type Database } from 'dynalite/db/index.js';
import { diskFailureStatus } from '../../shared/aws/client-options.ts';
import type { TableFiles } from './table-files.ts';

// dynalite lacks `ReturnValuesOnConditionCheckFailure`, by which a write learns an item's format.
const { checkConditional } = stores;
stores.checkConditional = (request, item) => {
  const failure = checkConditional(request, item);
  if (failure) failure.body.Item = item;
  return failure;
};

/**
 * dynalite, on these files or else in memory, mended so that it can run for months. It is written
 * for short tests, and this reaches inside it, so package.json pins its version.
 */
export function dynaliteServer(files?: TableFiles): Server {
  const { server, database } = createWithDatabase();
  // Its own streams never close their iterators, and each holds on to the data as it then was.
  database.createValueStream = (range) => Readable.from(valuesIn(files, database, range));
  if (files) Object.assign(database, callsOn(files));
  // It would end the process if a client went away in the middle of a request.
  server.on('request', (request) => request.removeAllListeners('error'));
  // It would close its database under the requests that are still running.
  server.close = Server.prototype.close;
  return server;
}

function createWithDatabase(): { server: Server; database: Database } {
  const { create } = stores;
  const store = create({ createTableMs: 0 });
  stores.create = () => store;
  const server = dynalite();
  stores.create = create;
  return { server, database: store.db };
}

async function* valuesIn(files: TableFiles | undefined, memory: Database, range: object) {
  try {
    yield* ((await files?.forReading()) ?? memory).values(range);
  } catch (error) {
    refuse(error as Error);
  }
}

function callsOn(files: TableFiles) {
  const read = async (key: string) => (await files.forReading()).get(key);
  return {
    get: callbackify((key: string) => read(key).catch(refuse)),
    put: callbackify((key: string, value: unknown) =>
      files.write((level) => level.put(key, value)).catch(refuse),
    ),
    del: callbackify((key: string) => files.write((level) => level.del(key)).catch(refuse)),
  };
}

/** dynalite sends an error that has a status to the client, and ends the process on any other. */
function refuse(error: Error): never {
  const { message } = error.cause instanceof Error ? error.cause : error;
  const body = { __type: 'DiskFailure', message };
  throw Object.assign(error, { statusCode: diskFailureStatus, body });
}
