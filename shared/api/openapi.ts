import * as z from 'zod';
import { problemStatus } from '../core/problem.ts';
import { problemSchema } from './fields.ts';
import type { Route } from './route.ts';
import { routes } from './routes.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;
export type OpenApiDocument = ReturnType<typeof openApiDocument>;
export type OpenApiOperation = ReturnType<typeof operation>;

/** The API in OpenAPI 3.1, from the route table. */
export function openApiDocument(version: string) {
  const paths: Record<string, Record<string, OpenApiOperation>> = {};
  for (const [name, route] of Object.entries<Route>(routes)) {
    const method = route.method.toLowerCase();
    paths[route.path] = { ...paths[route.path], [method]: operation(name, route) };
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'Sluice',
      version,
      summary: 'Admission, engine pools, profiles and support bundles for query engines.',
      license: { name: 'Apache 2.0', identifier: 'Apache-2.0' },
    },
    security: [{ iam: [] }, { jwt: [] }],
    paths,
    components: {
      securitySchemes: {
        iam: {
          type: 'apiKey',
          in: 'header',
          name: 'Authorization',
          description: 'AWS Signature Version 4, for the service `execute-api`.',
          'x-amazon-apigateway-authtype': 'awsSigv4',
        },
        jwt: { type: 'http', scheme: 'bearer', bearerFormat: 'JWT' },
      },
      responses: {
        Problem: {
          description: 'A refusal or a failure. `429` and `503` carry `Retry-After`.',
          content: { 'application/problem+json': { schema: jsonSchema(problemSchema, 'output') } },
          'x-status-by-code': problemStatus,
        },
      },
    },
  };
}

function operation(operationId: string, route: Route) {
  const replies = Object.entries(route.replies).map(([status, schema]) => {
    const content = { 'application/json': { schema: jsonSchema(schema, 'output') } };
    return [status, { description: replyMeanings[status] ?? 'Done.', content }] as const;
  });
  return {
    operationId,
    summary: route.summary,
    tags: [tagOf(route)],
    'x-role': route.role,
    ...(route.role === 'anyone' && { security: [] }),
    parameters: [
      ...parameters('path', route.params),
      ...parameters('query', route.query),
      ...parameters('header', route.headers),
    ],
    requestBody: route.body && requestBody(route.body),
    responses: {
      ...Object.fromEntries(replies),
      default: { $ref: '#/components/responses/Problem' },
    } as Record<string, { $ref?: string; content?: Record<string, { schema: JsonSchema }> }>,
  };
}

const replyMeanings: Record<string, string> = {
  202: 'Not yet. Come back after `retryAfterMs`.',
  307: 'Too large to send. Fetch the `Location`, without credentials.',
};

const tagsBySegment: Record<string, string> = {
  leases: 'Leases',
  routing: 'Leases',
  queues: 'Queues',
  config: 'Configuration',
  pools: 'Engine pools',
  engines: 'Engine pools',
  jobs: 'Jobs, profiles and bundles',
};

function tagOf({ path }: Route): string {
  return tagsBySegment[path.split('/')[2] ?? ''] ?? 'Service';
}

/** A parameter is text on the wire, so its type is the one that it is parsed to. */
function parameters(place: 'path' | 'query' | 'header', object: z.ZodObject | undefined) {
  return Object.entries<z.ZodType>(object?.shape ?? {}).map(([name, field]) => {
    const { description, ...schema } = jsonSchema(field, 'output');
    return { name, in: place, required: !field.safeParse(undefined).success, description, schema };
  });
}

function requestBody(body: z.ZodType | 'bytes') {
  const content: Record<string, { schema?: JsonSchema }> =
    body === 'bytes'
      ? { 'application/json': {}, 'application/gzip': {} }
      : { 'application/json': { schema: jsonSchema(body, 'input') } };
  return { required: body !== 'bytes' && !body.safeParse({}).success, content };
}

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
  const { $schema, ...converted } = z.toJSONSchema(schema, {
    io,
    override({ jsonSchema: node }) {
      // Replies gain fields from one release to the next, and a client must not refuse them.
      if (io === 'output' && node.additionalProperties === false) delete node.additionalProperties;
      if (node.format) delete node.pattern;
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      // Without a format, generators make a 32-bit integer, too small for a count of bytes.
      if (node.type === 'integer' && node.maximum === undefined) node.format = 'int64';
    },
  });
  return converted;
}
