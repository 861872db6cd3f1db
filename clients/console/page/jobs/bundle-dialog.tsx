import type { Redaction } from '../../../../shared/config/bundle-settings.ts';
import { delay } from '../../../sdk/timing.ts';
import { api } from '../api.ts';
import { sendCall } from '../send-call.ts';
import { Choice, Dialog } from '../ui/dialog.tsx';
import type { Fields } from '../ui/form.ts';

export function BundleDialog({ jobId, onClose }: { jobId: string; onClose(): void }) {
  async function run(fields: Fields, signal: AbortSignal) {
    const redaction = fields.redaction as Redaction | undefined;
    let bundle = await api.createBundle({ jobId, redaction }, { signal });
    while (bundle.state === 'building') {
      await delay(bundle.retryAfterMs, signal);
      bundle = await api.getBundle({ jobId, bundleId: bundle.bundleId }, { signal });
    }
    const file = await sendCall('getBundleFile', { jobId, bundleId: bundle.bundleId }, { signal });
    save(file, bundle.fileName);
  }

  return (
    <Dialog
      title="Support bundle"
      action={{ label: 'Download', busyLabel: 'Building…', run }}
      onClose={onClose}
    >
      <p>A zip of this job's profiles, logs and findings, in Dremio's layout.</p>
      <Choice name="redaction" value="identifiers" label="Hide names too">
        Also hides the names of tables, columns, users and hosts.
      </Choice>
      <Choice name="redaction" value="" isDefault label="Hide values">
        Hides credentials and the values in SQL and plans, or more if the configuration asks for it.
      </Choice>
      <Choice name="redaction" value="credentials" label="Hide only credentials">
        Keeps the SQL as it was written. For readers who may see the data.
      </Choice>
    </Dialog>
  );
}

/** The browser reads the file some time after the click, and gives no sign when it has. */
const savedWithinMs = 60_000;

function save(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), savedWithinMs);
}
