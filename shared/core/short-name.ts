/** IAM names all start alike, so this gives the role's or user's own. Other names stay whole. */
export function shortName(user: string): string {
  const [, account, resource] = /^arn:[\w-]+:(?:iam|sts)::(\d+):(.+)$/.exec(user) ?? [];
  if (!resource) return user;
  if (resource === 'root') return `root of ${account}`;
  return resource.replace(/^assumed-role\/|^(role|user|federated-user)\/(.*\/)?/, '');
}
