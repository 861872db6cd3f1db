// A loopback TCP relay that adds a fixed round-trip time. Run by `startRelay`, in its own process.
import { connect, createServer } from 'node:net';

const [targetPort, roundTripMs] = process.argv.slice(2).map(Number);

function carry(from, to) {
  const afterHalfTrip = (step) => setTimeout(step, roundTripMs / 2);
  from.on('data', (bytes) => afterHalfTrip(() => to.write(bytes)));
  from.on('close', () => afterHalfTrip(() => to.end()));
  from.on('error', () => to.destroy());
}

const relay = createServer({ noDelay: true }, (near) => {
  const far = connect({ host: '127.0.0.1', port: targetPort, noDelay: true });
  carry(near, far);
  carry(far, near);
});
relay.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => {
  console.log(`http://127.0.0.1:${relay.address().port}`);
});
