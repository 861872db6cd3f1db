import { settle } from '../../core/settle.ts';
import { condition, expr } from '../../platform/expression.ts';
import { passOverNewer } from '../../platform/stored-format.ts';
import { pages, type StoredItem } from '../../platform/table.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import { keyOf, parentOf, tenantId } from '../slots/rules/ids.ts';
import { foundIn, isSilent } from '../slots/rules/slot.ts';
import { catchUp, endEngine, untilDecided } from '../slots/transitions.ts';

/**
 * The engines that count against one user's `maxEnginesPerUser`. Each id in it is a claim.
 *
 * A launch takes its slot's lock first, and its claim second. So a claim whose engine is not in its
 * slot has ended for good. Nobody gives a claim back: whoever finds the item full drops such claims.
 */
interface ClaimsItem extends StoredItem {
  /** DynamoDB drops a set that becomes empty. */
  engines?: Set<string>;
}

const claimsKey = (user: string) => keyOf('claims', tenantId('user', user));
const hasNone = expr`attribute_not_exists(#engines)`;

/** Counts an engine that holds its slot's lock against its user, unless that passes the cap. */
export function claim(context: PoolContext, user: string, engineId: string): Promise<boolean> {
  const changes = { set: [expr`#format = ${1}`], add: [expr`#engines ${new Set([engineId])}`] };
  const hasRoom = expr`size(#engines) < ${context.poolSettings.maxEnginesPerUser}`;
  const isRepeat = expr`contains(#engines, ${engineId})`;
  const when = condition('claims.add', { fits: expr`(${hasNone} OR ${hasRoom} OR ${isRepeat})` });
  return untilDecided(async () => {
    if (await context.table.update(claimsKey(user), changes, when)) return true;
    return (await makeRoom(context, user)) ? undefined : false;
  });
}

/** True if a claim would succeed now. At the cap, it drops ended claims, or ends a silent engine. */
export async function makeRoom(context: PoolContext, user: string): Promise<boolean> {
  const item = await context.table.get<ClaimsItem>(claimsKey(user));
  const claims = [...(item?.engines ?? [])];
  const fits = ({ length }: unknown[]) => length < context.poolSettings.maxEnginesPerUser;
  if (!item || fits(claims)) return fits(claims);
  const alive = await dropEnded(context, item, claims);
  const silent = alive.find(({ engine }) => isSilent(engine, context.clock.now()));
  if (fits(alive) || !silent) return fits(alive);
  await endEngine(context, silent, 'replaced', 'silent');
  return makeRoom(context, user);
}

/** Drops a shard's ended claims, deletes the items left empty, and says how many those were. */
export async function sweepClaims(context: PoolContext, shard: string, liveEngines: Set<string>) {
  const passOver = passOverNewer(context.log);
  let deleted = 0;
  const query = { partition: keyOf('claims', shard).pk, onNewer: passOver };
  for await (const items of pages<ClaimsItem>(context.table, query)) {
    for (const item of items) {
      const claims = [...(item.engines ?? [])];
      const doubtful = claims.filter((id) => !liveEngines.has(id));
      const alive = await dropEnded(context, item, doubtful).catch(passOver);
      if (alive?.length !== 0 || doubtful.length < claims.length) continue;
      if (await context.table.delete(item, condition('claims.delete', { hasNone }))) deleted++;
    }
  }
  return deleted;
}

/** Drops those of `claims` whose engines have ended, and returns the engines of the others. */
async function dropEnded(context: PoolContext, item: ClaimsItem, claims: string[]) {
  const seen = await context.store.getMany(claims.map(parentOf));
  const slots = await settle(seen.map((slot) => catchUp(context, slot)));
  const byId = new Map(slots.map((slot) => [slot?.id, slot]));
  const found = claims.map((id) => foundIn(byId.get(parentOf(id)), id));
  const ended = new Set(claims.filter((_, index) => !found[index]));
  if (ended.size > 0) {
    const when = condition('claims.drop', { exists: expr`attribute_exists(#pk)` });
    await context.table.update(item, { delete: [expr`#engines ${ended}`] }, when);
  }
  return found.filter((each) => each !== undefined);
}
