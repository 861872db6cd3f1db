import type { PoolSettings } from '../../config/pool-settings.ts';
import { settle } from '../../core/settle.ts';
import { expr } from '../../platform/expression.ts';
import type { PassOver } from '../../platform/stored-format.ts';
import { type Key, pages, type StoredItem, type Table } from '../../platform/table.ts';
import { untilDecided } from '../slots/rounds.ts';
import { keyOf, parentOf, tenantId } from '../slots/rules/ids.ts';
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
  readonly #store: SlotStore;
  readonly #upkeep: Upkeep;

  constructor(table: Table, store: SlotStore, upkeep: Upkeep) {
    this.#table = table;
    this.#store = store;
    this.#upkeep = upkeep;
  }

  /** Whether a claim would succeed now. It spares a slot the locks of users who are at their cap. */
  async hasRoom(user: string, settings: PoolSettings): Promise<boolean> {
    const item = await this.#table.get<ClaimsItem>(claimsKey(user));
    const fits = (count = 0) => count < settings.maxEnginesPerUser;
    if (!item?.engines || fits(item.engines.size)) return fits(item?.engines?.size);
    return fits(await this.#clearEnded(item, [...item.engines], settings));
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
        if ((await this.#clearEnded(item, doubtful, settings).catch(passOver)) !== 0) continue;
        if (await this.#table.delete(item, expr`attribute_not_exists(#engines)`)) deleted++;
      }
    }
    return deleted;
  }

  /** Drops those of the doubtful claims whose engines have ended, and says how many claims remain. */
  async #clearEnded(item: ClaimsItem, doubtful: string[], settings: PoolSettings): Promise<number> {
    const seen = await this.#store.getMany(doubtful.map(parentOf));
    const slots = await settle(seen.map((slot) => this.#upkeep.catchUp(slot, settings)));
    const alive = new Set(slots.flatMap((slot) => slot?.engines ?? []).map(({ id }) => id));
    const ended = new Set(doubtful.filter((id) => !alive.has(id)));
    if (ended.size > 0) {
      const changes = { delete: [expr`#engines ${ended}`] };
      await this.#table.update(item, changes, expr`attribute_exists(#pk)`);
    }
    return (item.engines?.size ?? 0) - ended.size;
  }
}

function claimsKey(user: string): Key {
  return keyOf('claims', tenantId('user', user));
}
