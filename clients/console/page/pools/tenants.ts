import type { EngineView } from '../../../../shared/api/pool-schemas.ts';

/** One tenant's engines of one type. */
interface TenantRow extends Pick<EngineView, 'tenant' | 'shareLevel' | 'engineType' | 'host'> {
  key: string;
  engines: EngineView[];
}

const naturally = new Intl.Collator('en', { numeric: true }).compare;

/** Tenants by name, and their engines by slot, so that nothing moves as load changes. */
export function tenantRows(engines: EngineView[]): TenantRow[] {
  const rows = new Map<string, TenantRow>();
  for (const engine of engines.toSorted((a, b) => naturally(a.subdomain, b.subdomain))) {
    const { tenant, shareLevel, engineType, host } = engine;
    const key = JSON.stringify([tenant, shareLevel, engineType, host]);
    const row = rows.get(key) ?? { key, tenant, shareLevel, engineType, host, engines: [] };
    row.engines.push(engine);
    rows.set(key, row);
  }
  return [...rows.values()].sort((a, b) => naturally(a.key, b.key));
}
