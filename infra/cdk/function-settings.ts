import { Aws, Lazy, Token } from 'aws-cdk-lib';
import { LayerVersion } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type * as z from 'zod';
import { type Role, roleGroups } from '../../shared/core/caller.ts';
import { type settingsSchema, settingsVariable } from '../../shared/platform/settings.ts';
import type { CheckedProps } from './check-props.ts';
import { fileCode } from './function-code.ts';

type GivenSettings = z.input<typeof settingsSchema>;
type Principals = Map<string, string[]>;
type Access = { role: Role; groups: string[] };

/** Lambda's 4 KB, less room for long generated names and for the other variables. */
const maxSettingsBytes = 3700;
const principalsFile = 'sluice-principals.json';

/**
 * What the functions are told. Principals of the props go in a layer, which has room for any number.
 * Those of grants go in the environment, since only CloudFormation may know their names.
 */
export class FunctionSettings extends Construct {
  readonly environment: Record<string, string>;
  /** The same for a function that has no callers, and needs the room. */
  readonly withoutCallers: Record<string, string>;
  readonly layers: LayerVersion[] = [];
  readonly #granted: Principals = new Map();

  constructor(scope: Construct, { auth, principals }: CheckedProps, given: GivenSettings) {
    super(scope, 'Settings');
    const listed: Principals = new Map();
    for (const [name, access] of Object.entries(principals)) {
      const user = auth.type === 'iam' ? withoutRolePath(name) : name;
      add(
        Token.isUnresolved([user, ...access.groups].join()) ? this.#granted : listed,
        user,
        access,
      );
    }
    if (listed.size > 0) {
      const code = fileCode(principalsFile, JSON.stringify(Object.fromEntries(listed)));
      this.layers.push(new LayerVersion(this, 'Principals', { code }));
    }

    const text = () =>
      JSON.stringify({
        ...given,
        ...(auth.type === 'jwt' && {
          userClaim: auth.userClaim,
          groupsClaim: auth.groupsClaim,
          adminGroups: auth.adminGroups,
          serviceGroups: auth.serviceGroups,
        }),
        principals: Object.fromEntries(this.#granted),
        principalsFile: listed.size > 0 ? `/opt/${principalsFile}` : undefined,
      } satisfies GivenSettings);
    this.environment = { [settingsVariable]: Lazy.string({ produce: text }) };
    this.withoutCallers = { [settingsVariable]: JSON.stringify(given) };
    this.node.addValidation({ validate: () => this.#sizeFaults(text()) });
  }

  grant(user: string, access: Access): void {
    add(this.#granted, user, access);
  }

  #sizeFaults(text: string): string[] {
    const bytes = longestBytes(text);
    if (bytes <= maxSettingsBytes) return [];
    return [
      `With ${this.#granted.size} grants of a role or of groups, the settings may take ${bytes} bytes, and Lambda's environment has room for ${maxSettingsBytes}. List some by ARN in the principals prop, which has no limit, and call grantUser for those.`,
    ];
  }
}

/** The size of a text once CloudFormation has filled in its names, if they are long. */
export function longestBytes(text: string): number {
  const longest = text
    .replaceAll(Aws.ACCOUNT_ID, 'x'.repeat(12))
    .replaceAll(Aws.PARTITION, 'aws-us-gov')
    .replaceAll(/\$\{Token\[[^\]]+\]\}/g, 'x'.repeat(64));
  return Buffer.byteLength(longest);
}

function add(principals: Principals, user: string, { role, groups }: Access): void {
  const ofRole = role === 'user' ? [] : [roleGroups[role]];
  const all = new Set([...(principals.get(user) ?? []), ...groups, ...ofRole]);
  if (all.size > 0) principals.set(user, [...all]);
}

/** The ARN of a session names its role without the role's path. */
function withoutRolePath(arn: string): string {
  return arn.replace(/^(arn:[^:]+:iam::\d+:role)\/.*\//, '$1/');
}
