import type { Registration } from '../api/pool-schemas.ts';
import type { SlotName } from '../pools/slots/rules/slot.ts';

/** Runs engines of one type somewhere. A handle is its own name for one of them. */
export interface Launcher {
  /**
   * Starts an engine and returns its handle. A repeat starts no second one. It throws `LaunchRefused`
   * if it knows that nothing was started, and it takes no effect after `maxStartMs`.
   */
  start(launch: Launch): Promise<string>;
  inspect(handle: string): Promise<Sighting>;
  /** The end of what the engine has written, as far as that can be had. */
  output(handle: string): Promise<string>;
  /** Stopping an engine twice is harmless. */
  stop(handle: string): Promise<void>;
  /** The engines that it has started for this deployment, and that nothing has stopped. */
  list(): Promise<Started[]>;
}

export interface Launch {
  engineId: string;
  /** For the engine's environment. A tenant's name goes nowhere else, since users may choose it. */
  env: Record<string, string>;
}

export interface Started {
  engineId: string;
  handle: string;
}

export type Sighting =
  | { state: 'starting'; waitingFor: string }
  | ({ state: 'ready' } & Registration)
  | { state: 'ended'; reason: string }
  /** A cluster manager may not know of an engine yet, or may have forgotten it. */
  | { state: 'unknown' };

export class LaunchRefused extends Error {}

/** Three tries of an AWS client take less. */
export const maxStartMs = 30_000;

/** It leaves out the subdomain, the host and the session's id, which are a caller's free text. */
export function launchOf({ tenant, shareLevel, engineType }: SlotName, engineId: string): Launch {
  const env = {
    SLUICE_ENGINE_ID: engineId,
    SLUICE_ENGINE_TYPE: engineType,
    SLUICE_SHARE_LEVEL: shareLevel,
    SLUICE_TENANT: tenant,
  };
  return { engineId, env };
}

/** Puts values in the place of `{name}`. Other braces are left as they are. */
export function filled(template: string, values: Record<string, string>): string {
  return template.replace(/\{(\w+)\}/g, (whole, name) =>
    Object.hasOwn(values, name) ? String(values[name]) : whole,
  );
}
