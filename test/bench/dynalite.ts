// The embedded DynamoDB on a loopback port, so that a relay can stand in front of it.
// It answers each message from its parent with a reading of its meter.
import dynalite from 'dynalite';
import { listenOnLoopback } from '../../infra/local/listen.ts';
import { storeMeter } from './store-meter.ts';

const meter = storeMeter();
const server = dynalite({ createTableMs: 0 });

server.prependListener('request', (request, response) => {
  const parts = [];
  request.on('data', (part) => parts.push(part));
  const end = response.end.bind(response);
  response.end = (reply) => {
    end(reply);
    const action = request.headers['x-amz-target'].split('.')[1];
    meter.record(action, JSON.parse(Buffer.concat(parts).toString()), JSON.parse(reply));
  };
});
process.on('message', () => process.send(meter.read()));

console.log(await listenOnLoopback(server, 0));
