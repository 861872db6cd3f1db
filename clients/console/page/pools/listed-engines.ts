import type {
  GoneEngine,
  ListedEngine,
  SilentEngine,
} from '../../../../shared/api/pool-schemas.ts';
import { endCauseWords, hasFailed, silence } from '../../../../shared/pools/engine-wording.ts';
import type { Output } from '../../../sdk/core.ts';
import { setQuery } from '../route.ts';

export type LostEngine = SilentEngine | GoneEngine;

export function allIn({ engines, silent = [], gone = [] }: Output<'listEngines'>): ListedEngine[] {
  return [...engines, ...silent, ...gone];
}

export const isLost = (engine: ListedEngine) =>
  engine.state === 'silent' || engine.state === 'gone';

/** Its state, in which an engine that went by a fault is told from one that was let go. */
export function stateOf(engine: ListedEngine) {
  return engine.state === 'gone' && hasFailed(engine) ? 'failed' : engine.state;
}

export function whyLost(engine: LostEngine): string {
  return engine.state === 'gone' ? endCauseWords[engine.cause] : silence(engine);
}

/** A warm engine is always managed. */
export function traitsOf(engine: ListedEngine): string[] {
  if (isLost(engine) || !engine.managed) return [];
  return [engine.warm ? 'warm' : 'managed'];
}

/** All that tells its pool from any other. */
export function poolTitle({ tenant, shareLevel, engineType, host }: ListedEngine): string {
  return [tenant, shareLevel, engineType, host].filter(Boolean).join(' ');
}

export const engineTitle = (engine: ListedEngine) => `${poolTitle(engine)} ${engine.subdomain}`;

export function openEngine(engineId: string | undefined): void {
  setQuery({ engine: engineId }, { keepsPage: true });
}
