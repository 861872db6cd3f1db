import * as z from 'zod';
import { byEngineType, endpointSchema, readyUrlSchema, warmListSchema } from '../definitions.ts';

/* The launchers of a deployment on AWS, as the stack hands them to the worker. */

const ecsSchema = z.strictObject({
  type: z.literal('ecs'),
  cluster: z.string(),
  taskDefinition: z.string(),
  /** The container that is the engine. */
  container: z.string(),
  launchType: z.enum(['FARGATE', 'EC2']),
  subnets: z.array(z.string()).min(1).max(16),
  securityGroups: z.array(z.string()).min(1).max(5),
  assignPublicIp: z.boolean().default(false),
  endpoint: endpointSchema,
  /** Without it, the container's health check decides. */
  ready: readyUrlSchema.optional(),
  logs: z.strictObject({ group: z.string(), streamPrefix: z.string() }).optional(),
  warm: warmListSchema,
});

const emrServerlessSchema = z.strictObject({
  type: z.literal('emr-serverless'),
  applicationId: z.string(),
  executionRoleArn: z.string(),
  entryPoint: z.string().min(1),
  entryPointArguments: z.array(z.string()).optional(),
  sparkSubmitParameters: z.string().optional(),
  executionTimeoutMinutes: z.int().min(0).optional(),
  endpoint: endpointSchema,
  ready: z.union(
    [z.literal('when-running'), readyUrlSchema],
    "must be a URL, { url, contains } or 'when-running'",
  ),
  warm: warmListSchema,
});

export const awsLaunchersSchema = byEngineType(
  z.discriminatedUnion('type', [ecsSchema, emrServerlessSchema]),
);

export type AwsDefinition = z.input<typeof ecsSchema | typeof emrServerlessSchema>;
export type EcsDefinition = z.output<typeof ecsSchema>;
export type EmrServerlessDefinition = z.output<typeof emrServerlessSchema>;
