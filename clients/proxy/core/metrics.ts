import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

const buckets = [0.001, 0.01, 0.1, 0.5, 1, 5, 10, 30, 60, 300, 1800];

/** What a proxy tells Prometheus. No label has a user or SQL in it, so the series stay few. */
export class ProxyMetrics {
  readonly registry = new Registry();
  readonly queries = this.#counter('queries_total', 'Queries that have ended.', 'queue', 'outcome');
  readonly pastLimit = this.#counter('past_limit_total', 'Queries run with no slot.', 'cause');
  readonly refusedConnections = this.#counter(
    'refused_connections_total',
    'Connections that the proxy ended.',
    'cause',
  );
  readonly #waitSeconds = this.#histogram('wait_seconds', 'Time from arrival to start.');
  readonly #runSeconds = this.#histogram('run_seconds', 'Time in the engine.');

  ran(queue: string, waitMs: number, runMs: number): void {
    this.#waitSeconds.observe({ queue }, waitMs / 1000);
    this.#runSeconds.observe({ queue }, runMs / 1000);
  }

  /** Adds a figure that is read when Prometheus asks. */
  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      ...this.#named(name, help),
      collect: () => gauge.set(read()),
    });
  }

  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  #counter<Label extends string>(name: string, help: string, ...labelNames: Label[]) {
    return new Counter({ ...this.#named(name, help), labelNames });
  }

  #histogram(name: string, help: string) {
    return new Histogram({ ...this.#named(name, help), labelNames: ['queue'], buckets });
  }

  #named(name: string, help: string) {
    return { name: `sluice_proxy_${name}`, help, registers: [this.registry] };
  }
}
