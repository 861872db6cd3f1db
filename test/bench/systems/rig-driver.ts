/** The driver of a system that runs on the embedded DynamoDB. */
export const rigDriver = ({ store, server, relays, stop }, withSlot) => ({
  withSlot,
  readMeter: store.readMeter,
  resetMeter: store.resetMeter,
  pids: {
    store: [store.pid],
    server: [server.pid],
    callers: [process.pid],
    relays: relays.map(({ pid }) => pid),
  },
  stop,
});
