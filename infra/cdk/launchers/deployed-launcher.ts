import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { AwsDefinition } from '../../../shared/launchers/aws/definitions.ts';
import { ownerTag } from '../../../shared/launchers/aws/names.ts';

/** What the worker is told of a launcher, and all that it may do for it. */
export interface DeployedLauncher {
  definition: AwsDefinition;
  statements: PolicyStatement[];
}

export function allow(actions: string[], resources: string[], equal?: Record<string, string>) {
  return new PolicyStatement({ actions, resources, conditions: equal && { StringEquals: equal } });
}

/** Conditions: what is started must carry the deployment's tag, and what is stopped must have it. */
export const tagsAs = (owner: string) => ({ [`aws:RequestTag/${ownerTag}`]: owner });
export const isOwnedBy = (owner: string) => ({ [`aws:ResourceTag/${ownerTag}`]: owner });
