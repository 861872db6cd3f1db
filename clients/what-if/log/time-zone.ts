const dayMs = 86_400_000;
/** Clocks only change on a quarter of an hour. */
const stepMs = 900_000;

/** Turns what a zone's clocks showed into instants. */
export class TimeZone {
  readonly #name: string;
  readonly #format: Intl.DateTimeFormat;
  readonly #offsets = new Map<number, number>();

  constructor(name: string) {
    this.#name = name;
    this.#format = new Intl.DateTimeFormat('en', { timeZone: name, timeZoneName: 'longOffset' });
  }

  /** `wallMs` is the clocks' reading, taken as if it were UTC. */
  instantOf(wallMs: number): number {
    const offsets = new Set([this.#offsetAt(wallMs - dayMs), this.#offsetAt(wallMs + dayMs)]);
    const [offset, other] = [...offsets].filter((ms) => this.#offsetAt(wallMs - ms) === ms);
    if (offset !== undefined && other === undefined) return wallMs - offset;
    const cause = `came ${offset === undefined ? 'never' : 'twice'} in ${this.#name}`;
    throw new Error(`${cause}, as the clocks changed. Export the times in UTC, or with offsets.`);
  }

  #offsetAt(instant: number): number {
    const step = Math.floor(instant / stepMs);
    let offset = this.#offsets.get(step);
    if (offset === undefined) {
      const [, sign, hours = 0, minutes = 0] =
        /GMT([+-])(\d+):(\d+)/.exec(this.#format.format(step * stepMs)) ?? [];
      offset = (sign === '-' ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
      this.#offsets.set(step, offset);
    }
    return offset;
  }
}
