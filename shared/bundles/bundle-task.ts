/** What the worker is invoked with. */
export interface BundleTask {
  jobId: string;
  bundleId: string;
}

/** The environment variable in which the stack tells `support-bundle` the worker's name. */
export const bundleWorkerVariable = 'SLUICE_BUNDLE_WORKER';

export const workerTimeoutSeconds = 840;
