/** The messages of Postgres's protocol, version 3, that the proxy reads or writes. */

const code = (letter: string) => letter.charCodeAt(0);

export const fromClient = {
  query: code('Q'),
  parse: code('P'),
  bind: code('B'),
  describe: code('D'),
  execute: code('E'),
  close: code('C'),
  flush: code('H'),
  sync: code('S'),
  functionCall: code('F'),
  copyData: code('d'),
  copyDone: code('c'),
  copyFail: code('f'),
  password: code('p'),
  terminate: code('X'),
} as const;

export const fromServer = {
  authentication: code('R'),
  backendKey: code('K'),
  parameterStatus: code('S'),
  ready: code('Z'),
  error: code('E'),
  notice: code('N'),
  notification: code('A'),
  parseComplete: code('1'),
  bindComplete: code('2'),
  closeComplete: code('3'),
  rowDescription: code('T'),
  noData: code('n'),
  dataRow: code('D'),
  copyData: code('d'),
  commandComplete: code('C'),
  emptyQuery: code('I'),
  portalSuspended: code('s'),
  copyIn: code('G'),
} as const;

/** What a connection's first packet has in place of a protocol version. */
export const requestCodes = { cancel: 80877102, tls: 80877103, gss: 80877104 } as const;

/** An error that ends a connection, with the SQLSTATE to give its client. */
export class FatalError extends Error {
  readonly sqlState: string;
  /** A word for logs and metrics. */
  readonly kind: string;

  constructor(kind: string, sqlState: string, message: string) {
    super(message);
    this.kind = kind;
    this.sqlState = sqlState;
  }
}

export const protocolError = (message: string) => new FatalError('protocol', '08P01', message);

/** A part of a message. A string is written with the zero byte that ends it. */
type Part = string | Buffer;

export function message(type: number, ...parts: Part[]): Buffer {
  return Buffer.concat([Buffer.of(type), packet(...parts)]);
}

/** A message with no type, as a connection's first is. */
export function packet(...parts: Part[]): Buffer {
  const bytes = parts.map((part) => (typeof part === 'string' ? Buffer.from(`${part}\0`) : part));
  const whole = Buffer.concat([int32(0), ...bytes]);
  whole.writeUInt32BE(whole.length);
  return whole;
}

export function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** An ErrorResponse or a NoticeResponse. Its text is ASCII, which every client encoding reads. */
export function report(severity: 'FATAL' | 'ERROR' | 'NOTICE', sqlState: string, text: string) {
  const type = severity === 'NOTICE' ? fromServer.notice : fromServer.error;
  const ascii = text.replace(/[^ -~]/gu, '?');
  return message(type, `S${severity}`, `V${severity}`, `C${sqlState}`, `Msluice: ${ascii}`, '');
}

export interface ServerError {
  isFatal: boolean;
  sqlState: string;
  message: string;
}

export function readError(body: Buffer): ServerError {
  const fields = new Map(strings(body).map((field) => [field.charAt(0), field.slice(1)]));
  return {
    isFatal: /FATAL|PANIC/.test(fields.get('V') ?? fields.get('S') ?? ''),
    sqlState: fields.get('C') ?? '',
    message: fields.get('M') ?? '',
  };
}

export const strings = (body: Buffer): string[] => body.toString().split('\0');

/** Where the string that starts at `from` ends. In a body that is cut short, that is its end. */
export function endOfString(body: Buffer, from: number): number {
  if (body[from] === 0) return from;
  const end = body.indexOf(0, from);
  return end < 0 ? body.length : end;
}
