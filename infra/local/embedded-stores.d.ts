/** The embedded stores ship no types. These are the parts that local mode uses. */

declare module 'dynalite' {
  import type { Server } from 'node:http';

  export default function dynalite(): Server;
}

declare module 'dynalite/db/index.js' {
  import type { Readable } from 'node:stream';

  export interface Database {
    values(range: object): AsyncIterable<unknown>;
    createValueStream(range: object): Readable;
  }

  const stores: {
    create(options: { createTableMs: number }): { db: Database };
    checkConditional(request: object, item?: object): { body: { Item?: object } } | null;
  };
  export default stores;
}

declare module '@20minutes/s3rver' {
  import type { RequestListener } from 'node:http';
  import type { Readable } from 'node:stream';

  export interface FileStore {
    getResourcePath(bucket: string, key: string, resource: string): string;
    putContent(path: string, content: Readable): Promise<[size: number, md5: string]>;
    putMetadata(
      bucket: string,
      key: string,
      headers: Record<string, string>,
      md5: string,
    ): Promise<void>;
    deleteObject(bucket: string, key: string): Promise<void>;
  }

  export default class S3rver {
    constructor(options: { directory: string; silent: boolean; vhostBuckets: boolean });
    store: FileStore;
    callback(): RequestListener;
  }
}

declare module '@20minutes/s3rver/lib/models/account.js' {
  const accounts: { DUMMY_ACCOUNT: { createKeyPair(id: string, secret: string): void } };
  export default accounts;
}
