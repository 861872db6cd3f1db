import { describe, expect, it } from 'vitest';
import { entryKey } from '../../shared/admission/gate/entry-key.ts';
import { toGate, toGateItem } from '../../shared/admission/gate/gate-item.ts';
import { policyOfQueue } from '../../shared/admission/gate/gate-policy.ts';
import { nextStep } from '../../shared/admission/leases/next-step.ts';
import { ticketFor } from '../../shared/admission/tickets/ticket.ts';
import { configSchema } from '../../shared/config/config.ts';
import { leaseRefOf } from '../../shared/jobs/lease-id.ts';
import { oneQueue } from './lease-calls.ts';

const now = 1_800_000_000_000;

/**
 * The step for a lease that is 10 s old, in a queue of one slot. `entries` lists the gate: `other`
 * for another's entry, or the life that this lease's has left. `ticket` is the life of its ticket.
 */
function stepFor({ entries = [], ticket, tickets = ticket ? 1 : 0, queue, record, ...known }) {
  const config = configSchema.parse(oneQueue({ limit: 1, lookahead: 1, ...queue }));
  const policy = policyOfQueue({ config, pauses: [], revision: 1 }, 'q');
  const lease = {
    createdAt: now - 10_000,
    queue: 'q',
    priority: 0,
    rank: 'a',
    inUserLane: false,
    ttlMs: 30_000,
    queued: true,
    ...record,
  };
  const refOf = (jobId) => leaseRefOf({ jobId, user: 'ann' }, 0, lease);
  const tracked = { ref: refOf('own'), key: entryKey(refOf('own')), lease, ...known };
  if (ticket) tracked.outside = ticketFor(tracked, now + ticket, 1);
  const contents = {
    entries: entries.map((life, seq) => ({
      key: life === 'other' ? entryKey(refOf(`other-${seq}`)) : tracked.key,
      seq: seq + 1,
      expiresAt: now + (life === 'other' ? 30_000 : life),
      provisional: known.provisional,
    })),
    tickets: new Map(tickets > 0 ? [['q', tickets]] : []),
    ticketsEverFiled: new Map([['q', 1]]),
    ...{ version: 1, seq: 9, departures: 0, holders: 0, moved: new Set(), stored: {} },
  };
  return nextStep(tracked, { gate: toGate(toGateItem(contents, policy)), policy }, now);
}

const running = { queued: false };
const ends = (code) => ({ do: 'end', ending: { code } });
const nowhere = { outside: 'surely-nowhere' };
const arriving = { ...nowhere, arrival: 'seeking' };

describe('the next step of a lease', () => {
  it.each([
    ['a holder with over half its life left', { entries: [20_000], record: running }],
    ['a waiter with over half its life left', { entries: ['other', 20_000] }],
    ['a ticket with over half its life left', { entries: ['other'], ticket: 20_000 }],
    [
      "the first allocate's provisional entry",
      { entries: [20_000], record: running, provisional: true },
    ],
    [
      'a long lease that got its slot during a held call',
      { entries: [20_000], record: { ttlMs: 3_600_000 }, callerMayBeGone: true },
    ],
  ])('is nothing for %s', (_case, given) => {
    expect(stepFor(given)).toBeUndefined();
  });

  it.each([
    ['notes the grant of a waiter that now holds', { entries: [20_000] }, { do: 'noteGranted' }],
    [
      'renews a holder at half its life',
      { entries: [15_000], record: running },
      { do: 'extend', expiresAt: now + 30_000 },
    ],
    [
      'renews a provisional entry for a repeat',
      { entries: [20_000], record: running, provisional: true, mayBeRepeat: true },
      { do: 'extend' },
    ],
    [
      'gives a new holder its whole life',
      { entries: [20_000], record: { ttlMs: 600_000, grantedAt: now } },
      { do: 'extend', expiresAt: now + 600_000 },
    ],
    [
      'ends a holder that has run too long',
      { entries: [5000], record: { ...running, maxRunMs: 10_000 } },
      ends('runtime-exceeded'),
    ],
    [
      "shortens a waiter that has a holder's life",
      { entries: ['other', 600_000], record: { ttlMs: 600_000 } },
      { do: 'shorten', expiresAt: now + 30_000 },
    ],
    [
      'takes a waiter out at its timeout',
      { entries: ['other', 5000], record: { queueTimeoutMs: 10_000 } },
      { do: 'giveUpEntry' },
    ],
    ['looks for the ticket of a lease with no entry', {}, { do: 'findTicket' }],
    [
      'reads again before it believes a ticket gone',
      { outside: 'no-ticket' },
      { do: 'confirmAbsent' },
    ],
    [
      'announces a ticket that the gate does not count',
      { ticket: 20_000, tickets: 0 },
      { do: 'fileTicket' },
    ],
    ['renews a ticket at half its life', { ticket: 15_000 }, { do: 'renewTicket' }],
    ['gives up a ticket that has lapsed', { ticket: -2000 }, { do: 'giveUpTicket' }],
    [
      "moves a ticket to its user's lane",
      { ticket: 20_000, queue: { fairShare: true } },
      { do: 'changeLane' },
    ],
    [
      'appends a newcomer that passes nobody',
      { ...arriving, entries: ['other'] },
      { do: 'append' },
    ],
    ['files a ticket behind other tickets', { ...arriving, tickets: 1 }, { do: 'fileTicket' }],
    [
      'refuses a newcomer to a full line',
      { ...arriving, entries: ['other', 'other'], queue: { maxQueued: 1 } },
      ends('queue-full'),
    ],
    ['ends a holder whose entry has gone', { ...nowhere, record: running }, ends('lease-expired')],
  ])('%s', (_behaviour, given, step) => {
    expect(stepFor(given)).toMatchObject(step);
  });
});
