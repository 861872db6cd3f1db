const only = (test) => ({ waive: { when: test, test } });

/**
 * Each safety condition of engine pools, and how to take it away. The simulation must fail without
 * it: that shows both that the condition is needed and that the checks can see its absence.
 */
export const poolWeakenings = {
  'a first lock needs the slot to have no record': only(/^attribute_not_exists\(#pk\)$/),
  'a lock needs no launch to have begun since': only(/^#lastEngineId = :[1-9]/),
  'a record is deleted only if no launch has begun since': only(/^#lastEngineId = :0/),
  'an engine only moves forward': only(/^[#.\w]+#state = :\d+$/),
  'a heartbeat only raises the expiry': only(/#expiresAt <=/),
  'a silent engine is given up only if it has not called since': only(/#expiresAt = /),
  'an idle engine is stopped only if it has no session': only(/#sessions\) = /),
  'a session needs room on its engine': only(/#sessions\) < /),
  'a renewal needs its session, and only raises the expiry': only(
    /^[#.\w]+#sessions\.#\d+ <= :\d+$/,
  ),
  'a lapsed session is cleared only if it was not renewed': only(/#sessions\.#\d+ = /),
  "a claim needs room under its user's cap": only(/size\(#engines\) </),
  "a user's claims are deleted only if there are none": only(/^attribute_not_exists\(#engines\)$/),
  'clocks differ by at most 1 s': { maxSkewMs: 2500 },
};
