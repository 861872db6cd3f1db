// The program of local mode's second process. `serve` starts it when a profile first needs it.
import { serveProfiles } from '../../../infra/local/profile-process.ts';
import { localConsole } from '../../console/server/site.ts';

await serveProfiles(localConsole);
