const append = /size\(#entries\)/;

/**
 * Safety conditions of admission, and how to take it away. The simulation must fail without it:
 * that shows both that the condition is needed and that the checks can see its absence.
 */
export const admissionWeakenings = {
  'an append needs its key to be absent': {
    waive: { when: append, test: /^attribute_not_exists\(#entries/ },
  },
  "an append stays within a user's and a queue's cap": {
    waive: { when: append, test: /^size\(#\d+\) </ },
  },
  'an append passes no ticket': {
    waive: { when: append, test: /^attribute_not_exists\(#tickets/ },
  },
  'an append needs room': { waive: { when: append, test: /^size\(#entries\)/ } },
  "a join needs the gate's policy to be the one it was decided by": {
    waive: { when: /#upgradingTo/, test: /^#policyId/ },
  },
  'a refill needs nobody to have joined or withdrawn': {
    waive: { when: /#policyId/, test: /^#seq/ },
  },
  'a renewal needs its entry, and only raises the expiry': {
    waive: { write: 'gate.extend', clause: 'onlyRaises' },
  },
  'a reclaim needs the entry not to have been renewed': {
    waive: { when: /^#entries\.#\d+ = :\d+($| AND #entries)/, test: /^#entries/ },
  },
  'a timeout needs its waiter not to have got a slot': {
    waive: { when: /#departures/, test: /^#departures/ },
  },
  'a timeout needs the policy to be unchanged': {
    waive: { when: /#departures/, test: /^#(revision|policyId)/ },
  },
  'clearing a mark needs no newer mark to have come': {
    waive: { when: /#marks/, test: /^#marks/ },
  },
  'a freeze needs no later revision': { waive: { when: /#revision <=/, test: /<=/ } },
  'a configuration replaces only the one before it': {
    waive: { when: /#writeId/, test: /^#revision/ },
  },
  "a ticket's life only grows": { waive: { when: /#expiresAt <=/, test: /^#expiresAt/ } },
  'a rewrite needs the gate to be unchanged': { waive: { when: /OR #version/, test: /^#version/ } },
  'clocks differ by at most 1 s': { maxSkewMs: 2500 },
};
