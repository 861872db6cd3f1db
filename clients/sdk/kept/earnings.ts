/** Keeping slots costs a call or so each second, which fewer queries than this do not pay for. */
const queriesPerSecond = 3;
const creditToStart = 8;
const maxCredit = 12;
/** This many short queries that wait at once would earn enough, if only they were let run. */
const waitersToStart = 3;
/** How many queries a class that wasted its slots must run alone, before it tries again. */
const debtForWaste = 100;
const maxAccounts = 10_000;

/**
 * Tells which classes are busy enough to keep slots for. Each query earns its class a credit, and
 * time uses credit up. A class starts to keep once it has saved some, and stops when it has none.
 */
export class Earnings {
  readonly #accounts = new Map<string, { credit: number; at: number; pays: boolean }>();
  /** How many short queries of each class wait for a lease of their own. */
  readonly #waiters = new Map<string, number>();

  /** Counts a query, and says whether its class pays. */
  earn(classKey: string, now: number): boolean {
    let account = this.#accounts.get(classKey);
    if (!account) {
      if (this.#accounts.size >= maxAccounts) this.#forgetIdle(now);
      account = { credit: 0, at: now, pays: false };
      this.#accounts.set(classKey, account);
    }
    const isHeldUp = (this.#waiters.get(classKey) ?? 0) >= waitersToStart;
    const left = Math.max(
      creditLeft(account, now),
      isHeldUp && account.credit >= 0 ? creditToStart : -Infinity,
    );
    account.credit = Math.min(left + 1, maxCredit);
    account.at = now;
    account.pays = (account.pays && left > 0) || account.credit >= creditToStart;
    return account.pays;
  }

  /** Follows a query's wait for a lease of its own, since callers that wait send no more queries. */
  watch<T>(classKey: string, { expectedSeconds = Infinity }, granted: Promise<T>): Promise<T> {
    if (expectedSeconds >= 1) return granted;
    this.#countWaiter(classKey, 1);
    return granted.finally(() => this.#countWaiter(classKey, -1));
  }

  pays(classKey: string, now: number): boolean {
    const account = this.#accounts.get(classKey);
    return account?.pays === true && creditLeft(account, now) > 0;
  }

  /** Puts a class that has wasted its slots in debt. It must earn that back, and time adds nothing to it. */
  noteWaste(classKey: string, now: number): void {
    this.#accounts.set(classKey, { credit: -debtForWaste, at: now, pays: false });
  }

  #countWaiter(classKey: string, change: number): void {
    const count = (this.#waiters.get(classKey) ?? 0) + change;
    if (count > 0) this.#waiters.set(classKey, count);
    else this.#waiters.delete(classKey);
  }

  #forgetIdle(now: number): void {
    for (const key of this.#accounts.keys()) if (!this.pays(key, now)) this.#accounts.delete(key);
  }
}

function creditLeft({ credit, at }: { credit: number; at: number }, now: number): number {
  return Math.max(credit - ((now - at) * queriesPerSecond) / 1000, Math.min(credit, 0));
}
