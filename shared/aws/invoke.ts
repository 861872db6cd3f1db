import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { clientOptions, storeProblem } from './client-options.ts';

const lambda = new LambdaClient(clientOptions());

/** Hands a function an event, and does not wait for it to run. */
export async function invokeLater(name: string | undefined, event: object): Promise<void> {
  const command = new InvokeCommand({
    FunctionName: name,
    InvocationType: 'Event',
    Payload: JSON.stringify(event),
  });
  await lambda.send(command).catch((error: Error) => Promise.reject(storeProblem(error)));
}
