/** The part of the SDK that needs nothing from Node, so that it also runs in a browser. */

export { type Api, createApi, pages } from './api.ts';
export { type CallOptions, Connection, type ConnectionOptions, type Reply } from './connection.ts';
export {
  EngineError,
  type ErrorCode,
  LeaseLostError,
  NotAdmittedError,
  SluiceError,
  UnavailableError,
} from './errors.ts';
export type { Input, Operation, Output } from './operations.ts';
export { fetchTransport, type HttpReply, type HttpRequest, type Transport } from './transport.ts';
