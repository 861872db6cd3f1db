import { account, region } from './synthesize.ts';

const objectActions = {
  GET: 'GetObject',
  HEAD: 'GetObject',
  PUT: 'PutObject',
  POST: 'PutObject',
  DELETE: 'DeleteObject',
};

/** The IAM action and resource of a request that a store proxy has seen. */
export function awsRequest({ action, path, text }) {
  const { pathname, searchParams } = new URL(path, 'http://127.0.0.1');
  const invoked = /^\/2015-03-31\/functions\/([^/]+)\/invocations$/.exec(pathname)?.[1];
  if (invoked) {
    const resource = `arn:aws:lambda:${region}:${account}:function:${invoked}`;
    return { action: 'lambda:InvokeFunction', resource };
  }
  if (Object.hasOwn(objectActions, action)) {
    const isAbort = action === 'DELETE' && searchParams.has('uploadId');
    const name = isAbort ? 'AbortMultipartUpload' : objectActions[action];
    return { action: `s3:${name}`, resource: `arn:aws:s3:::${pathname.slice(1)}` };
  }
  const {
    RequestItems = {},
    TableName = Object.keys(RequestItems)[0],
    IndexName,
  } = JSON.parse(text);
  const table = `arn:aws:dynamodb:${region}:${account}:table/${TableName}`;
  return {
    action: `dynamodb:${action}`,
    resource: IndexName ? `${table}/index/${IndexName}` : table,
  };
}
