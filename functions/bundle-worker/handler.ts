import middy from '@middy/core';
import type { BundleBuilder } from '../../shared/bundles/bundle-builder.ts';
import type { BundleTask } from '../../shared/bundles/bundle-task.ts';
import type { Platform } from '../../shared/platform/platform.ts';

export const bundleWorkerHandler = ({ log }: Platform, builder: BundleBuilder) =>
  middy<BundleTask, void>()
    .after(({ event }) => log.info('bundle built', { ...event }))
    .onError(({ event, error }) => log.error('bundle failed', { ...event, error }))
    .handler((task) => builder.work(task));
