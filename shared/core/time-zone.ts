export const weekdays = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

/** Clocks only change on a quarter of an hour. */
const stepMs = 900_000;

/** `Intl` is slow, so each zone remembers its answers. `temporal-polyfill` took 14 times as long. */
const zones = new Map<string, { format: Intl.DateTimeFormat; offsets: Map<number, number> }>();

/** How many milliseconds a zone's clocks are ahead of UTC at an instant. */
export function offsetAt(timeZone: string, instant: number): number {
  const zone = zones.get(timeZone) ?? addZone(timeZone);
  const step = Math.floor(instant / stepMs);
  let offset = zone.offsets.get(step);
  if (offset === undefined) {
    const [, sign, hours = 0, minutes = 0] =
      /GMT([+-])(\d+):(\d+)/.exec(zone.format.format(step * stepMs)) ?? [];
    offset = (sign === '-' ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
    zone.offsets.set(step, offset);
  }
  return offset;
}

function addZone(timeZone: string) {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  const zone = { format, offsets: new Map<number, number>() };
  zones.set(timeZone, zone);
  return zone;
}
