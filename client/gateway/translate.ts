import { UsageError } from '../../core/errors.ts';
import { SIGNALS } from '../../core/policy/inbox.ts';
import { isLetter } from '../../core/temporal/letters.ts';
import { findDefinition, type RunDefinition } from '../../store/definition.ts';
import { StoredRun } from '../../store/runs.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import { inputFor, messageFor, privacyOfNewRuns, runOfWorkflow } from '../../worker/privacy.ts';
import { base64, type JsonPayload, keyOf, seal, unseal } from '../../worker/seal.ts';
import { findToInstruct } from '../migrate.ts';
import { storeForNotice } from '../signal.ts';

// Lets Temporal's own tools act as the owner, though they know nothing of seals and letters. Requests and responses are
// those of Temporal's API, as plain objects with bytes in base64.

interface Payloads {
  payloads?: JsonPayload[];
}

/** The fields that matter here, of every request that starts a workflow or sends it a message. */
interface ApiRequest {
  workflowId?: string;
  workflowExecution?: { workflowId?: string };
  workflowType?: { name?: string };
  signalName?: string;
  input?: Payloads;
  signalInput?: Payloads;
  /** Of an Update. */
  request?: { input?: { name?: string; args?: Payloads } };
  /** Of a batch. */
  signalOperation?: object;
}

/** Puts what a request sends to a private workflow into letters, and seals it. */
export async function asOwner(home: string, request: ApiRequest): Promise<object> {
  if (request.signalOperation)
    throw new UsageError('A private run takes no signal from a batch. Signal each workflow by its id.');
  const workflowId = request.workflowExecution?.workflowId ?? request.workflowId ?? '';
  const { workflowType, signalName } = request;
  const update = request.request?.input;
  if (!workflowType && !signalName && !update) return request;
  const isNew = workflowType && !signalName;
  const known = isNew ? undefined : runOfWorkflow(home, workflowId);
  const run = known && (await findToInstruct(known))?.definition;
  const privacy = run ?? known ?? privacyOfNewRuns(home, null);
  const message = (name = '', body: unknown): Payloads => ({
    payloads: [payloadOf(messageFor(privacy, name, workflowId, body))],
  });
  if (update) update.args = message(update.name, contentOf(update.args?.payloads?.[0]));
  if (signalName) {
    const field = workflowType ? 'signalInput' : 'input';
    const body = contentOf(request[field]?.payloads?.[0]);
    // A run that is not on disk yet stores the message by itself.
    request[field] = message(signalName, run ? await stored(home, run, workflowId, signalName, body) : body);
  }
  if (workflowType) {
    const input = inputFor(privacy, workflowType.name ?? '', workflowId, contentOf(request.input?.payloads?.[0]));
    request.input = { payloads: [payloadOf(input)] };
  }
  if (!privacy.isPrivate) return request;
  const key = await keyOf(home);
  return mapPayloads(request, (payload) => seal(key, payload));
}

/**
 * Stores what a signal says, for the run or the loop that the workflow is, before the server acknowledges it. One that is
 * refused goes on as it is, so that the run's log says why.
 */
async function stored(
  home: string,
  run: RunDefinition,
  workflowId: string,
  name: string,
  body: unknown,
): Promise<unknown> {
  const loop = findDefinition(home, run.key + workflowId.slice(run.workflowId.length));
  const signal = SIGNALS.find((one) => one === name);
  try {
    return loop && signal ? await storeForNotice(new StoredRun(home, loop), signal, body) : body;
  } catch (error) {
    if (error instanceof UsageError) return body;
    throw error;
  }
}

/** Opens every sealed payload of a response, and shows a letter as its content. */
export async function forOwner(home: string, response: object): Promise<object> {
  const key = await keyOf(home);
  return mapPayloads(response, (payload) => {
    const opened = unseal(key, payload);
    const value = opened && contentOf(opened);
    return isLetter(value) ? payloadOf(value.body) : (opened ?? payload);
  });
}

/** The server must read search attributes, and a worker's codec is not given headers. */
const NEVER_SEALED = ['searchAttributes', 'header'];

function mapPayloads(value: object, change: (payload: JsonPayload) => JsonPayload): object {
  if (Array.isArray(value)) return value.map((item) => mapPayloads(item, change));
  if (typeof value !== 'object' || value === null) return value;
  if (typeof (value as Partial<JsonPayload>).metadata?.encoding === 'string') return change(value as JsonPayload);
  return Object.fromEntries(
    Object.entries(value).map(([name, one]) => [name, NEVER_SEALED.includes(name) ? one : mapPayloads(one, change)]),
  );
}

function payloadOf(value: unknown): JsonPayload {
  return { metadata: { encoding: base64('json/plain') }, data: base64(JSON.stringify(value ?? null)) };
}

/** A payload that is not JSON counts as none, as it does in a workflow. */
function contentOf(payload?: JsonPayload): unknown {
  return parseJsonObject(`{"value": ${Buffer.from(payload?.data ?? '', 'base64')}}`)?.value;
}
