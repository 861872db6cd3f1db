import type { EngineFilter, ListedEngine } from '../../api/pool-schemas.ts';
import { type Caller, hasRole } from '../../core/caller.ts';
import { chunks } from '../../core/chunks.ts';
import type { Clock } from '../../core/clock.ts';
import { Problem } from '../../core/problem.ts';
import { ReplyPage } from '../../core/reply-size.ts';
import { settle } from '../../core/settle.ts';
import { expiry } from '../slots/rules/due-transitions.ts';
import { parentOf, parseEngineId, shards, tenantId } from '../slots/rules/ids.ts';
import { isRemembered, isSilent, type Slot } from '../slots/rules/slot.ts';
import { assertMayReach, tenantsOf } from '../slots/rules/tenants.ts';
import type { SlotStore } from '../slots/slot-store.ts';
import { engineView, goneView, silentView } from './rules/engine-view.ts';

export type ListRequest = EngineFilter & { limit: number; cursor?: string };

/** Those that are silent or gone do not count against `limit`, or they would push live ones off a page. */
const maxGoneInPage = 500;
/** Past this, a filter that matches little gets a short page and a cursor, not a slow answer. */
const maxSlotsRead = 5000;
const rangesAtOnce = 4;
/** The highest id that an engine of a slot can have ends like this. */
const lastInSlot = `.${'z'.repeat(16)}`;

/** A page of engines, in the order of their ids. The cursor is the id that it ended on. */
export async function listEngines(
  store: SlotStore,
  clock: Clock,
  caller: Caller,
  { limit, cursor, ...filter }: ListRequest,
) {
  const from = cursor === undefined ? '' : parseEngineId(cursor)?.slot;
  if (from === undefined) {
    throw new Problem('invalid-request', 'cursor: send the `nextCursor` of the page before');
  }
  const page = new ReplyPage<ListedEngine>(limit + maxGoneInPage);
  let liveCount = 0;
  let slotsRead = 0;
  for await (const slot of slotsUnder(store, prefixesFor(caller, filter), from)) {
    for (const view of viewsOf(slot, clock.now())) {
      if (view.engineId <= (cursor ?? '') || !matches(view, filter)) continue;
      const isLive = isInService(view);
      if (page.isFull || (isLive && liveCount++ === limit)) {
        return reply(page.items, page.items.at(-1)?.engineId);
      }
      page.add(view);
    }
    if (++slotsRead === maxSlotsRead) return reply(page.items, slot.id + lastInSlot);
  }
  return reply(page.items);
}

function viewsOf(slot: Slot, now: number): ListedEngine[] {
  const present = slot.engines.filter((engine) => !expiry(engine, now));
  const gone = slot.gone.filter((engine) => isRemembered(engine, now));
  return [
    ...present.map((engine) =>
      (isSilent(engine, now) ? silentView : engineView)(slot, engine, now),
    ),
    ...gone.map((engine) => goneView(slot, engine, now)),
  ].sort((a, b) => (a.engineId < b.engineId ? -1 : 1));
}

const isInService = (view: ListedEngine) => view.state !== 'silent' && view.state !== 'gone';

function reply(views: ListedEngine[], nextCursor?: string) {
  const silent = views.filter((view) => view.state === 'silent');
  const gone = views.filter((view) => view.state === 'gone');
  return {
    engines: views.filter(isInService),
    ...(silent.length > 0 && { silent }),
    ...(gone.length > 0 && { gone }),
    nextCursor,
  };
}

/** The slot or the tenants to read, or the shards if that is all of them. */
function prefixesFor(caller: Caller, { engineId, user, group }: EngineFilter): string[] {
  if (engineId !== undefined) {
    assertMayReach(caller, engineId);
    return [parentOf(engineId)];
  }
  const named = [
    ...(user === undefined ? [] : [tenantId('user', user)]),
    ...(group === undefined ? [] : [tenantId('group', group)]),
  ];
  if (hasRole(caller, 'service')) return named.length > 0 ? named.sort() : shards;
  const own = tenantsOf(caller);
  if (named.every((tenant) => own.includes(tenant))) return (named.length > 0 ? named : own).sort();
  throw new Problem('forbidden', "You may list only your own engines and your groups'.");
}

/** Reads the first pages of a few ranges at once, since most ranges are short or empty. */
async function* slotsUnder(store: SlotStore, prefixes: string[], from: string) {
  const ahead = prefixes.filter((prefix) => prefix > from || from.startsWith(prefix));
  for (const some of chunks(ahead, rangesAtOnce)) {
    const ranges = await settle(
      some.map(async (prefix) => {
        const rest = store.under(prefix, prefix > from ? prefix : from);
        const first: Slot[] = (await rest.next()).value ?? [];
        return { first, rest };
      }),
    );
    for (const { first, rest } of ranges) {
      yield* first;
      for await (const page of rest) yield* page;
    }
  }
}

function matches(view: ListedEngine, filter: EngineFilter): boolean {
  const { engineId, shareLevel, engineType, state, subdomain } = filter;
  return (
    (!engineId || view.engineId === engineId) &&
    (!shareLevel || view.shareLevel === shareLevel) &&
    (!engineType || view.engineType === engineType) &&
    (!state || view.state === state) &&
    // At CONNECTION the subdomain is a session's id, which keeps its case.
    (!subdomain || view.subdomain.toLowerCase() === subdomain)
  );
}
