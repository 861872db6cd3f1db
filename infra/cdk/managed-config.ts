import { Annotations, CustomResource, Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { Config } from '../../shared/config/config.ts';
import { packConfig } from '../../shared/config/packed-config.ts';
import { configWarnings } from '../../shared/routing/config-warnings.ts';

/** CloudFormation sends a function the old document and the new one in an event of 256 KB. */
const maxPackedBytes = 120_000;

/** Applies the document at deploy time. It is there without one too, to hand ownership back. */
export function createManagedConfig(
  scope: Construct,
  configure: IFunction,
  config: Config | undefined,
): CustomResource {
  // Unpacked, CloudFormation would turn its numbers into text, and resolve what looks like a reference.
  const document = config && packConfig(config).toString('base64');
  if (document && document.length > maxPackedBytes) {
    throw new Error(
      `${scope.node.path}: config: is ${document.length} bytes when packed, and a deployment can carry ${maxPackedBytes}. Leave it out, and apply it through the API.`,
    );
  }
  for (const [index, warning] of (config ? configWarnings(config) : []).entries()) {
    Annotations.of(scope).addWarningV2(`sluice:config-${index}`, warning);
  }
  return new CustomResource(scope, 'Config', {
    resourceType: 'Custom::SluiceConfig',
    serviceToken: configure.functionArn,
    serviceTimeout: Duration.minutes(10),
    properties: { Document: document },
  });
}
