// The embedded DynamoDB on a loopback port, so that a relay can stand in front of it.
// Its parent sends "reset" to start its meter afresh, and "read" for a reading.
import { dynaliteServer } from '../../infra/local/dynalite-server.ts';
import { listenOnLoopback } from '../../infra/local/listen.ts';
import { storeMeter } from './store-meter.ts';

const meter = storeMeter();
const server = dynaliteServer();

/** The meter's work is put off until it is read, so that it does not slow what is being timed. */
const backlog = [];

server.prependListener('request', (request, response) => {
  const parts = [];
  request.on('data', (part) => parts.push(part));
  const action = request.headers['x-amz-target'].split('.')[1];
  const end = response.end.bind(response);
  response.end = (reply) => {
    end(reply);
    backlog.push(meterLater(action, Buffer.concat(parts).toString(), reply));
  };
});

function meterLater(action, input, output) {
  return () => meter.record(action, JSON.parse(input), JSON.parse(output));
}

process.on('message', (message) => {
  if (message === 'reset') return backlog.push(meter.read);
  for (const step of backlog.splice(0)) step();
  process.send(meter.read());
});

console.log(await listenOnLoopback(server, 0));
