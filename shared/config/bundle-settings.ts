import * as z from 'zod';

/** The `bundles` section of the configuration. */
export const bundleSettingsSchema = z.strictObject({});
