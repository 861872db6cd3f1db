import * as z from 'zod';

/** The `pools` section of the configuration. */
export const poolSettingsSchema = z.strictObject({});
