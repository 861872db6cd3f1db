/** For a race that few seeds meet, `searchFrom` is one that is known to. It only saves time. */
const only = (test, searchFrom = 1) => ({ waive: { when: test, test }, searchFrom });

/**
 * Each safety condition of engine pools, and how to take it away. The simulation must fail without
 * it: that shows both that the condition is needed and that the checks can see its absence.
 */
export const poolWeakenings = {
  'a first lock needs the slot to have no record': only(/^attribute_not_exists\(#pk\)$/),
  'a lock needs no launch to have begun since': only(/^#lastEngineId = :[1-9]/),
  'a record is deleted only if no launch has begun since': only(/^#lastEngineId = :0/, 510),
  'an engine only moves forward': only(/^[#.\w]+#state = :\d+$/, 532),
  'a heartbeat only raises the expiry': only(/#expiresAt <=/, 777),
  'a silent engine is given up only if it has not called since': only(/#expiresAt = /, 54),
  'an idle engine is stopped only if it has no session': only(/#sessions\) = /, 406),
  'a session needs room on its engine': only(/#sessions\) < /, 179),
  'a renewal needs its session, and only raises the expiry': only(
    /^[#.\w]+#sessions\.#\d+ <= :\d+$/,
    838,
  ),
  'a lapsed session is cleared only if it was not renewed': {
    ...only(/#sessions\.#\d+ = /, 4121),
    leastSlowShare: 0.5,
  },
  "a claim needs room under its user's cap": only(/size\(#engines\) </),
  "a user's claims are deleted only if there are none": only(
    /^attribute_not_exists\(#engines\)$/,
    1271,
  ),
  'clocks differ by at most 1 s': { maxSkewMs: 2500 },
};
