import type { JsonSchema, OpenApiDocument, OpenApiOperation } from '../shared/api/openapi.ts';

interface Field {
  name: string;
  schema: JsonSchema;
  isRequired: boolean;
}

const introduction = `# API reference

<!-- Written by \`npm run docs\` from the route table in shared/api. Edit that, not this page. -->

[openapi.json](openapi.json) has the same in OpenAPI 3.1, with every bound. Each heading is also a
method of the SDK's \`sluice.api\`.

- Sign each request for the AWS service \`execute-api\`, or send \`Authorization: Bearer TOKEN\`,
  whichever the deployment takes. A local server takes tokens.
- The roles rise from \`user\` to \`service\` to \`admin\`. Each may do all that the ones before it may.
- Bodies are JSON, and a missing body is \`{}\`. An unknown field is a \`400\` that names it.
- Lifetimes are durations, so no caller's clock matters.
- Any reply may be lost. A request that carries its id is safe to send again.
- A field marked \`?\` may be left out of a request, or absent from a reply.`;

/** The OpenAPI document as a page of Markdown. */
export function apiReference(document: OpenApiDocument): string {
  const sections = new Map<string, string[]>();
  /** A table that several operations share is printed once, under the first of them. */
  const firstUses = new Map<string, string>();
  for (const [path, methods] of Object.entries(document.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const [tag = ''] = operation.tags;
      const blocks = describe(`${method.toUpperCase()} ${path}`, operation, firstUses);
      sections.set(tag, [...(sections.get(tag) ?? []), ...blocks]);
    }
  }
  const body = [...sections].flatMap(([tag, blocks]) => [`## ${tag}`, ...blocks]);
  return `${[introduction, ...errors(document), ...body].join('\n\n')}\n`;
}

function errors({ components }: OpenApiDocument): string[] {
  const codes = Object.entries(components.responses.Problem['x-status-by-code']);
  const rows = [...new Set(codes.map(([, status]) => status))].map((status) => [
    String(status),
    codes.flatMap(([name, its]) => (its === status ? code(name) : [])).join(', '),
  ]);
  return [
    '## Errors',
    'An error is `application/problem+json`, with a stable `code` and a `detail` that says what to do.\n`429` and `503` carry `Retry-After`.',
    markdownTable(['Status', 'Codes'], rows),
  ];
}

function describe(route: string, operation: OpenApiOperation, firstUses: Map<string, string>) {
  const { operationId, summary, parameters, requestBody, responses } = operation;
  function fieldTable(title: string, fields: Field[]): string[] {
    if (fields.length === 0) return [];
    const rows = fields.map(fieldRow);
    const first = firstUses.get(String(rows));
    if (first && rows.length > 3) return [`${title}: as for [${first}](#${first.toLowerCase()}).`];
    firstUses.set(String(rows), operationId);
    return [markdownTable([title, 'Type', 'Meaning'], rows)];
  }
  const parametersIn = (place: string) =>
    parameters
      .filter((parameter) => parameter.in === place)
      .map(({ name, schema, description, required }) => {
        return { name, schema: { ...schema, description }, isRequired: required };
      });
  const body = requestBody?.content['application/json'];
  return [
    `### ${operationId}`,
    `${code(route)}, role: ${operation['x-role']}`,
    summary,
    ...fieldTable('Query', parametersIn('query')),
    ...fieldTable('Headers', parametersIn('header')),
    ...(body && !body.schema ? ['Body: JSON, plain or gzip.'] : []),
    ...fieldTable('Body', fieldsOf(body?.schema)),
    ...Object.entries(responses).flatMap(([status, { content }]) =>
      variantsOf(content?.['application/json']?.schema).flatMap((variant, index) =>
        fieldTable(`${index > 0 ? 'Or reply' : 'Reply'} ${status}`, fieldsOf(variant)),
      ),
    ),
  ];
}

function variantsOf(schema: JsonSchema | undefined): JsonSchema[] {
  return schema ? (schema.anyOf ?? schema.oneOf ?? [schema]) : [];
}

/** The fields of an object, and one level of those inside it. Deeper ones are in openapi.json. */
function fieldsOf(schema: JsonSchema | undefined, prefix = ''): Field[] {
  return Object.entries(schema?.properties ?? {}).flatMap(([key, value]) => {
    const field = value as JsonSchema;
    const name = prefix + key;
    const own = { name, schema: field, isRequired: schema?.required?.includes(key) ?? false };
    if (prefix) return [own];
    const items = field.items as JsonSchema | undefined;
    return [own, ...fieldsOf(items ?? field, items ? `${name}[].` : `${name}.`)];
  });
}

function fieldRow({ name, schema, isRequired }: Field): string[] {
  const isPlain = schema.default !== undefined && typeof schema.default !== 'object';
  const byDefault = isPlain && !isRequired ? `Default: ${code(String(schema.default))}.` : '';
  const meaning = `${schema.description ?? ''} ${byDefault}`.trim();
  return [code(isRequired ? name : `${name}?`), typeOf(schema), meaning];
}

function typeOf(schema: JsonSchema): string {
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => code(String(value))).join(', ');
  const variants = variantsOf(schema);
  if (variants.length > 1) return [...new Set(variants.map(typeOf))].join(' or ');
  if (schema.type === 'array') return `list of ${typeOf(schema.items as JsonSchema)}`;
  const { type = 'any', format, minimum, maximum } = schema;
  if (format?.startsWith('date')) return format;
  const range = minimum !== undefined && maximum !== undefined ? `, ${minimum} to ${maximum}` : '';
  return [type].flat().join(' or ') + range;
}

function markdownTable(headings: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((c) => c.replaceAll('|', '\\|')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}

const code = (text: string) => `\`${text}\``;
