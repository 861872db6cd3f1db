/** Makes `count` calls, one after another. */
export async function inTurn(count, call) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await call(index));
  return results;
}

export const atOnce = (count, call) =>
  Promise.all(Array.from({ length: count }, (_, index) => call(index)));
