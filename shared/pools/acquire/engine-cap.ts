import type { PoolSettings } from '../../config/pool-settings.ts';
import type { Clock } from '../../core/clock.ts';
import { settle } from '../../core/settle.ts';
import { expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import type { PassOver } from '../../platform/stored-format.ts';
import { type Key, pages, type StoredItem, type Table } from '../../platform/table.ts';
import { untilDecided } from '../slots/rounds.ts';
import { keyOf, parentOf, tenantId } from '../slots/rules/ids.ts';
import { isSilent } from '../slots/rules/slot.ts';
import type { Upkeep } from '../slots/slot-keeper.ts';
import type { SlotStore } from '../slots/slot-store.ts';

interface ClaimsItem extends StoredItem {
  /** DynamoDB drops a set that becomes empty. */
  engines?: Set<string>;
}

/**
 * Caps the engines that each user has launched, with one item of claims for each user.
 *
 * A launch takes its slot's lock, then its claim, and only then is the token given out. So those
 * who lose the lock claim nothing, and a claim whose engine is not in its slot has ended for good.
 * That is how claims expire: nobody gives one back, and whoever finds the item full clears it.
 */
export class EngineCap {
  readonly #table: Table;
  readonly #clock: Clock;
  readonly #store: SlotStore;
  readonly #upkeep: Upkeep;

  constructor({ table, clock }: Platform, store: SlotStore, upkeep: Upkeep) {
    this.#table = table;
    this.#clock = clock;
    this.#store = store;
    this.#upkeep = upkeep;
  }

  /** Whether a claim would succeed now. At the cap, a silent engine is ended to make room. */
  async hasRoom(user: string, settings: PoolSettings): Promise<boolean> {
    const item = await this.#table.get<ClaimsItem>(claimsKey(user));
    const fits = (count = 0) => count < settings.maxEnginesPerUser;
    if (!item?.engines || fits(item.engines.size)) return fits(item?.engines?.size);
    const { remaining, alive } = await this.#clearEnded(item, [...item.engines], settings);
    const silent = alive.find(({ engine }) => isSilent(engine, this.#clock.now()));
    if (fits(remaining) || !silent) return fits(remaining);
    await this.#upkeep.end(silent, 'replaced', 'silent');
    return this.hasRoom(user, settings);
  }

  /** Counts an engine that holds its slot's lock against its user, unless that passes the cap. */
  claim(user: string, engineId: string, settings: PoolSettings): Promise<boolean> {
    const changes = { set: [expr`#format = ${1}`], add: [expr`#engines ${new Set([engineId])}`] };
    const hasNone = expr`attribute_not_exists(#engines)`;
    const hasRoom = expr`size(#engines) < ${settings.maxEnginesPerUser}`;
    const isRepeat = expr`contains(#engines, ${engineId})`;
    const when = expr`${hasNone} OR ${hasRoom} OR ${isRepeat}`;
    return untilDecided(async () => {
      if (await this.#table.update(claimsKey(user), changes, when)) return true;
      return (await this.hasRoom(user, settings)) ? undefined : false;
    });
  }

  /** Clears a shard's ended claims, and deletes the items left empty. It says how many those were. */
  async sweep(
    shard: string,
    liveEngines: Set<string>,
    settings: PoolSettings,
    passOver: PassOver,
  ): Promise<number> {
    let deleted = 0;
    const query = { partition: keyOf('claims', shard).pk, onNewer: passOver };
    for await (const items of pages<ClaimsItem>(this.#table, query)) {
      for (const item of items) {
        const doubtful = [...(item.engines ?? [])].filter((id) => !liveEngines.has(id));
        const cleared = await this.#clearEnded(item, doubtful, settings).catch(passOver);
        if (cleared?.remaining !== 0) continue;
        if (await this.#table.delete(item, expr`attribute_not_exists(#engines)`)) deleted++;
      }
    }
    return deleted;
  }

  /** Drops those of the doubtful claims whose engines have ended, and says how many claims remain. */
  async #clearEnded(item: ClaimsItem, doubtful: string[], settings: PoolSettings) {
    const seen = await this.#store.getMany(doubtful.map(parentOf));
    const slots = await settle(seen.map((slot) => this.#upkeep.catchUp(slot, settings)));
    const ended = new Set(doubtful);
    const alive = slots
      .flatMap((slot) => slot?.engines.map((engine) => ({ slot, engine })) ?? [])
      .filter(({ engine }) => ended.has(engine.id));
    for (const { engine } of alive) ended.delete(engine.id);
    if (ended.size > 0) {
      const changes = { delete: [expr`#engines ${ended}`] };
      await this.#table.update(item, changes, expr`attribute_exists(#pk)`);
    }
    return { remaining: (item.engines?.size ?? 0) - ended.size, alive };
  }
}

function claimsKey(user: string): Key {
  return keyOf('claims', tenantId('user', user));
}
