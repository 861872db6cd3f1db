import * as z from 'zod';

/** In rising order: each hides all that the ones before it do. */
export const redactions = ['credentials', 'literals', 'identifiers'] as const;
export type Redaction = (typeof redactions)[number];

/** The `bundles` section of the configuration. */
export const bundleSettingsSchema = z.strictObject({
  downloads: z
    .enum(['owners', 'admins', 'nobody'])
    .default('owners')
    .describe("Who may get a bundle. `owners` means the job's owner, services and admins."),
  minRedaction: z
    .enum(redactions)
    .default('credentials')
    .describe('The least redaction that a bundle may have.'),
});

export type BundleSettings = z.output<typeof bundleSettingsSchema>;
