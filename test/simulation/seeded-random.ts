/** A small, fast generator (splitmix32). The same seed always gives the same draws. */
export function seededRandom(seed) {
  let state = seed >>> 0;
  const fraction = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
  const between = (lowest, highest) => lowest + Math.floor(fraction() * (highest - lowest + 1));
  return {
    fraction,
    between,
    chance: (probability) => fraction() < probability,
    pick: (choices) => choices[between(0, choices.length - 1)],
    id: () => [0, 1, 2].map(() => between(2 ** 28, 2 ** 32 - 1).toString(16)).join('-'),
  };
}
