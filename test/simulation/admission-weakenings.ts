const without = (write, clause) => ({ waive: { write, clause } });

/**
 * Safety conditions of admission, and how to take each away. The simulation must fail without it:
 * that shows both that the condition is needed and that the checks can see its absence.
 * Races that few seeds meet are played step by step instead, in test/admission/races.test.ts.
 */
export const admissionWeakenings = {
  'an append needs its key to be absent': without('gate.append', 'isNew'),
  "an append stays within a user's and a queue's cap": without('gate.append', 'withinCaps'),
  'an append passes no ticket': without('gate.append', 'passesNobody'),
  'an append inside a nested capacity needs nobody to have joined': without(
    'gate.append',
    'nobodyJoined',
  ),
  'an append needs room': without('gate.append', 'hasRoom'),
  "a join needs the gate's policy to be the one it was decided by": without(
    ['gate.append', 'gate.refill'],
    'samePolicy',
  ),
  'a refill needs nobody to have joined or withdrawn': without(
    'gate.refill',
    'nobodyJoinedOrWithdrew',
  ),
  'a renewal needs its entry, and only raises the expiry': without('gate.extend', 'onlyRaises'),
  'a reclaim needs the entry not to have been renewed': without(
    'gate.removeUnchanged',
    'notRenewed',
  ),
  'a timeout needs its waiter not to have got a slot': without(
    ['gate.removeWaiter', 'gate.shorten'],
    'tooFewLeft',
  ),
  "a ticket's life only grows": without(['ticket.put', 'ticket.renew'], 'onlyRaises'),
  'a rewrite needs the gate to be unchanged': without('gate.rewrite', 'isNext'),
  'clocks differ by at most 1 s': { maxSkewMs: 2500 },
};
