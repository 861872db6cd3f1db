/**
 * Stands in for the SDK's credential chain in the functions' bundles. Lambda always puts the role's
 * credentials in the environment, and the rest of the chain would be a third of each bundle.
 */
export const defaultProvider = () => async () => ({
  accessKeyId: process.env.AWS_ACCESS_KEY_ID,
  secretAccessKey: process.env.AWS_SECRET_ACCESS_KEY,
  sessionToken: process.env.AWS_SESSION_TOKEN,
});
