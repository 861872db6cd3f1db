import type { Sluice } from '../../sdk/sluice.ts';
import type { ConsoleCalls } from '../contract/calls.ts';

export function consoleCalls(client: Sluice): ConsoleCalls {
  const { api, connection } = client;
  return {
    ...api,
    async whoami(input, options) {
      return { ...(await api.whoami(input, options)), server: new URL(connection.url).host };
    },
  };
}
