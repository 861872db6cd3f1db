import middy from '@middy/core';
import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import type { Admission } from '../../shared/admission/admission.ts';
import { type Config, documentSchema } from '../../shared/config/config.ts';
import { unpackConfig } from '../../shared/config/packed-config.ts';
import { parse } from '../../shared/core/parse.ts';

type Event = CloudFormationCustomResourceEvent<{ Document?: string }>;

/** CloudFormation refuses an answer of over 4,096 bytes, and then waits as if none had come. */
const maxReasonLength = 500;
const answerTimeoutMs = 10_000;

/**
 * The custom resource that applies a deployment's configuration document. Without a document, the
 * one in force stays and admins own it again. Deleting the stack changes nothing in the table.
 */
export const configureHandler = ({ stores: { log }, liveConfig }: Admission) =>
  middy<Event, void>({ timeoutEarlyInMillis: answerTimeoutMs })
    .after(({ event }) => answer(event, { Status: 'SUCCESS' }))
    .onError(async (request) => {
      const { event, error } = request;
      log.error('configuration failed', { error });
      await answer(event, { Status: 'FAILED', Reason: error?.message.slice(0, maxReasonLength) });
      // Lambda would run a failed call again, and apply a document that has been rolled back.
      return null;
    })
    .handler(async ({ RequestType, StackId, ResourceProperties: { Document } }) => {
      if (RequestType === 'Delete') return;
      await liveConfig.adopt({
        config: Document === undefined ? undefined : configIn(Document),
        author: `stack ${StackId.split('/')[1]}`,
        managed: Document !== undefined,
      });
    });

/** The document comes with the release that wrote it, so nothing in it is to be ignored. */
function configIn(document: string): Config {
  return parse(documentSchema, unpackConfig(Buffer.from(document, 'base64')));
}

async function answer(event: Event, outcome: { Status: string; Reason?: string }): Promise<void> {
  const { ResponseURL, StackId, RequestId, LogicalResourceId } = event;
  const ids = { StackId, RequestId, LogicalResourceId, PhysicalResourceId: 'sluice-config' };
  const response = await fetch(ResponseURL, {
    method: 'PUT',
    // As bytes, since fetch gives text a content type, which the URL's signature does not cover.
    body: Buffer.from(JSON.stringify({ ...ids, ...outcome })),
    signal: AbortSignal.timeout(answerTimeoutMs),
  });
  if (!response.ok) throw new Error(`CloudFormation refused the answer with ${response.status}.`);
}
