/** List prices in us-east-1, in dollars for a million. docs/cost.md quotes them. */
export const dollarsPerMillion = {
  /** API Gateway, Lambda's request, and so many ms of 512 MB. */
  call: (ms = 20) => 1 + 0.2 + (ms / 1000) * 0.5 * 13.3334,
  writeUnit: 0.625,
  readUnit: 0.125,
  objectPut: 5,
  objectGet: 0.4,
};
