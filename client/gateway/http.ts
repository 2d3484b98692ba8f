import { status } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import protojson from 'protobufjs/ext/protojson.js';
import { messageOf } from '../../core/errors.ts';
import { API_METHODS, OwnersApi } from './api.ts';

// Temporal's API over HTTP, which the UI speaks, by the routes in its definition. The server's own HTTP API stays closed,
// and could not name a build's loop, whose id has a slash.

/** The UI waits for new events in long polls. */
const DEADLINE_MS = 70_000;
const HTTP_STATUS: Partial<Record<status, number>> = {
  [status.INVALID_ARGUMENT]: 400,
  [status.FAILED_PRECONDITION]: 400,
  [status.NOT_FOUND]: 404,
  [status.ALREADY_EXISTS]: 409,
  [status.UNIMPLEMENTED]: 501,
  [status.UNAVAILABLE]: 503,
};

type Json = Record<string, unknown>;
interface HttpRule {
  get?: string;
  post?: string;
  delete?: string;
  additional_bindings?: HttpRule | HttpRule[];
}

const ROUTES = API_METHODS.flatMap((method) => {
  const rule: HttpRule = method.options.find((option) => '(google.api.http)' in option)?.['(google.api.http)'] ?? {};
  return [rule.additional_bindings ?? []].flat().flatMap((binding) =>
    (['get', 'post', 'delete'] as const).flatMap((verb) => {
      const template = binding[verb];
      if (!template) return [];
      const fields = [...template.matchAll(/\{(.+?)\}/g)].map(([, field = '']) => field);
      return { method, verb, fields, pattern: new RegExp(`^${template.replace(/\{.+?\}/g, '([^/]+)')}$`) };
    }),
  );
}).sort((a, b) => a.fields.length - b.fields.length);

let api: OwnersApi | undefined;

/** Answers a request for the server at `address`, with a status and JSON. */
export async function answerHttp(
  home: string,
  address: string,
  { verb, url, body }: { verb: string; url: URL; body: Json },
): Promise<[status: number, body: unknown]> {
  const route = ROUTES.find((one) => one.verb === verb.toLowerCase() && one.pattern.test(url.pathname));
  if (!route) return [404, { message: 'Not Found' }];
  const { method, fields, pattern } = route;
  const inPath = pattern.exec(url.pathname)?.slice(1).map(decodeURIComponent) ?? [];
  for (const [field, value] of url.searchParams) setField(method.request, body, field, value);
  for (const [index, field] of fields.entries()) setField(method.request, body, field, inPath[index] ?? '');
  if (api?.address !== address) api = new OwnersApi(home, address);
  try {
    const request = protojson.fromJson(method.request, body, { ignoreUnknownFields: true });
    return [200, protojson.toJson(method.response, await api.call(method, request, Date.now() + DEADLINE_MS))];
  } catch (error) {
    const { code = status.INVALID_ARGUMENT, details = messageOf(error) } = error as { code?: status; details?: string };
    return [HTTP_STATUS[code] ?? 500, { code, message: details }];
  }
}

/** Sets a field such as `execution.run_id` from its text in a URL. An unknown one is passed over. */
function setField(type: protobuf.Type, message: Json, path: string, text: string): void {
  const [first = '', ...rest] = path.split('.');
  const field = type.fieldsArray.find(({ name }) => name === protobuf.util.camelCase(first))?.resolve();
  if (!field || !(field instanceof protobuf.Field)) return;
  const { name, resolvedType } = field;
  if (resolvedType instanceof protobuf.Type && rest.length > 0) {
    message[name] ??= {};
    setField(resolvedType, message[name] as Json, rest.join('.'), text);
  } else if (field.type === 'bool') message[name] = text === 'true';
  else message[name] = resolvedType instanceof protobuf.Enum && /^\d+$/.test(text) ? Number(text) : text;
}
