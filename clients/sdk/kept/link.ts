import type { SyncInput, SyncReply } from '../../../shared/api/sync-routes.ts';
import type { Surroundings } from './surroundings.ts';

/** A gateway's calls to Sluice, and what their replies say of Sluice's clock and rate limit. */
export class Link {
  minGapMs = 0;
  readonly #world: Surroundings;
  readonly #gateway: string;
  #offsetMs: number | undefined;

  constructor(world: Surroundings) {
    this.#world = world;
    this.#gateway = world.newId();
  }

  async call(part: Omit<SyncInput, 'gateway' | 'holder'>): Promise<SyncReply> {
    const { clock, holder } = this.#world;
    const sentAt = clock.now();
    const reply = await this.#world.sync({ gateway: this.#gateway, holder, ...part });
    if (part.slots) this.minGapMs = reply.minGapMs;
    // Sluice's clock said `now` at some moment of the call. The offset moves only if it has to.
    const [least, most] = [reply.now - clock.now(), reply.now - sentAt];
    this.#offsetMs = Math.min(Math.max(this.#offsetMs ?? least, least), most);
    return reply;
  }

  /** Turns a time on the gateway's clock into ms since the epoch, by Sluice's. */
  readonly toSluiceTime = (time: number): number => Math.round(time + (this.#offsetMs ?? 0));
}
