export type DecimalMark = 'point' | 'comma';

/** Matches a number with this decimal mark, whose digits may be grouped: 1,234,567 or 12,34,567. */
const written = (mark: string, separator: string) =>
  new RegExp(
    `^\\+?(?=[.,]?\\d)(\\d*|[1-9]\\d{0,2}(?:[${separator}'’\\s]\\d{2,3})*[${separator}'’\\s]\\d{3})` +
      `(?:[${mark}](\\d*))?(e[+-]?\\d+)?$`,
    'i',
  );

const patterns = { point: written('.', ','), comma: written(',', '.') };

/** Reads the numbers of one file, which has one decimal mark throughout. */
export class NumberReader {
  #mark?: DecimalMark;
  readonly #prefersPoint: boolean;

  constructor(mark: DecimalMark | undefined, prefersPoint: boolean) {
    this.#mark = mark;
    this.#prefersPoint = prefersPoint;
  }

  /** Learns the file's decimal mark from a number that can be read in only one way, such as 1,5. */
  study(text: string): void {
    if (this.#mark) return;
    const number = text.replace(/\s*\p{L}+$/u, '');
    const isPoint = patterns.point.test(number);
    if (isPoint !== patterns.comma.test(number)) this.#mark = isPoint ? 'point' : 'comma';
  }

  read(text: string): number {
    if (/^\d{1,20}$/.test(text)) return Number(text);
    if (text === 'Infinity') return Number.MAX_VALUE;
    this.study(text);
    const readings = { point: valueWith('point', text), comma: valueWith('comma', text) };
    const { point, comma } = readings;
    if (point === undefined && comma === undefined) throw new Error('is not a number from 0.');
    const isPlain = point === comma || (this.#prefersPoint && !text.includes(','));
    const mark = this.#mark ?? (isPlain ? 'point' : undefined);
    if (!mark) {
      throw new Error(`could be ${point} or ${comma}. Add --decimal point or --decimal comma.`);
    }
    const value = readings[mark];
    if (value !== undefined) return value;
    throw new Error(`does not fit the decimal ${mark} of this file. Write all numbers in one way.`);
  }
}

function valueWith(mark: DecimalMark, text: string): number | undefined {
  const [, whole, fraction = '', exponent = ''] = patterns[mark].exec(text) ?? [];
  if (whole === undefined) return undefined;
  return Math.min(Number(`0${whole.replace(/\D/g, '')}.${fraction}0${exponent}`), Number.MAX_VALUE);
}
