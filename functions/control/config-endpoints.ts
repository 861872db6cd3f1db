import type { Admission } from '../../shared/admission/admission.ts';
import { configRoutes } from '../../shared/api/config-routes.ts';
import type { Change } from '../../shared/config/config-changes.ts';
import { ConfigStore, type ConfigVersion } from '../../shared/config/config-store.ts';
import { wholeDocument } from '../../shared/config/stored-document.ts';
import { Problem } from '../../shared/core/problem.ts';
import { jsonBytes, maxReplyBytes } from '../../shared/core/reply-size.ts';
import { endpoint, ok } from '../../shared/http/endpoint.ts';

export function configEndpoints({ stores, liveConfig }: Admission) {
  const store = new ConfigStore(stores.table);
  return [
    endpoint(configRoutes.getConfig, async () => {
      const state = await stores.config.reload();
      return { ...ok(wholeDocument(state)), headers: etag(state.version) };
    }),
    endpoint(configRoutes.putConfig, async ({ caller, query: { dryRun }, headers, body }) => {
      const basedOn = versionIn(headers['if-match'], dryRun);
      const replaced = await liveConfig.replace({
        config: body,
        author: caller.user,
        basedOn,
        dryRun,
      });
      const { version } = replaced;
      return { ...ok({ ...withinReply(replaced), version, dryRun }), headers: etag(version) };
    }),
    endpoint(configRoutes.listConfigVersions, async ({ query }) => {
      const versions = await store.versions(query.limit, query.cursor);
      const oldest = versions.at(-1)?.version ?? 0;
      return ok({
        versions: versions.map(summary),
        nextCursor: oldest > 0 ? String(oldest - 1) : undefined,
      });
    }),
    endpoint(configRoutes.getConfigVersion, async ({ params: { version } }) => {
      const [found] = await store.versions(1, version);
      if (found?.version !== version) {
        throw new Problem(
          'not-found',
          `There is no version ${version}. See GET /v1/config/versions.`,
        );
      }
      return ok({ ...summary(found), config: wholeDocument(found) });
    }),
  ];
}

/** The changes between two large documents, or their warnings, may be more than a reply holds. */
function withinReply({ changes, warnings }: { changes: Change[]; warnings: string[] }) {
  const [listed, shown] = [fitting(changes, maxReplyBytes), fitting(warnings, 400_000)];
  if (shown.length < warnings.length) shown.push(`${warnings.length - shown.length} more warnings`);
  const changesLeftOut = changes.length - listed.length || undefined;
  return { changes: listed, changesLeftOut, warnings: shown };
}

function fitting<Item>(items: Item[], maxBytes: number): Item[] {
  let room = maxBytes;
  return items.filter((item) => {
    const bytes = jsonBytes([item]);
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
}

const etag = (version: number) => ({ etag: `"${version}"` });

/** The version that an `If-Match` names. A shell may have eaten the quotes, and a proxy added `W/`. */
function versionIn(ifMatch: string | undefined, dryRun: boolean): number | undefined {
  if (ifMatch === '*' || (ifMatch === undefined && dryRun)) return undefined;
  if (ifMatch === undefined) {
    throw new Problem('precondition-required', 'Send If-Match with the ETag of GET /v1/config.');
  }
  return Number(/^(?:W\/)?"?(\d+)"?$/.exec(ifMatch)?.[1] ?? -1);
}

function summary({ version, author, savedAt }: ConfigVersion) {
  return { version, author, savedAt: new Date(savedAt).toISOString() };
}
