import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { text as readAll } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClientContext, client, ndJsonStream, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';
import { messageOf, UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { print, REQUEST_VARIABLE } from '../acp-events.ts';
import type { CallRequest } from '../adapter.ts';
import { Conversation } from './conversation.ts';
import { openSession } from './session.ts';

// A program of its own. It starts the command in its arguments as an ACP agent, gives it the prompt on stdin, and prints
// what happens as `BridgeEvent`s.

const { [REQUEST_VARIABLE]: given, ...env } = process.env;
const request = given ? (JSON.parse(given) as CallRequest) : null;
/** A person waits for the trial before a run. A call is in no hurry, and the machine may be busy. */
const HANDSHAKE_MS = request ? 120_000 : 15_000;
const EXIT_GRACE_MS = 1000;

const [program = '', ...args] = process.argv.slice(2);
const child = spawn(program, args, { env, stdio: 'pipe' });
const exited = new Promise<string>((resolve) => {
  child.on('exit', (code, signal) => resolve(signal ? `was ended by ${signal}` : `exited with ${code}`));
  child.on('error', (error) => resolve(`could not be started: ${error.message}`));
});
child.stdin.on('error', () => undefined);
let complaint = '';
child.stderr.on('data', (chunk: Buffer) => {
  complaint = `${complaint}${chunk}`.slice(-300);
  process.stderr.write(chunk);
});

const conversation = request && new Conversation(request);
const { agent } = client({ name: 'durable-ralph' })
  .onNotification('session/update', ({ params }) => conversation?.onUpdate(params.update))
  .onRequest(
    'session/request_permission',
    ({ params }) => conversation?.onPermissionRequest(params) ?? { outcome: { outcome: 'cancelled' } },
  )
  .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>));

try {
  await shakeHands(agent);
  if (request) await conversation?.prompt(agent, await openSession(agent, request), await readAll(process.stdin));
} catch (error) {
  if (error instanceof UsageError) print({ type: 'refused', text: error.message });
  else if (error instanceof RequestError)
    print({
      type: 'error',
      code: error.code,
      text: `${error.message} ${error.data ? JSON.stringify(error.data) : ''}`,
    });
  else {
    // The agent is gone. With no last event and this exit status, the call counts as one that was cut short.
    process.stderr.write(`\nthe agent ${await howItEnded(error)}\n`);
    process.exitCode = 129;
  }
}
// The end of its input tells the agent to exit. Whatever is left after that, the caller ends.
child.stdin.destroy();
await Promise.race([exited, sleep(EXIT_GRACE_MS)]);
process.stdout.write('', () => process.exit());

async function shakeHands(agent: ClientContext): Promise<void> {
  const greeting = agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  const answer = await Promise.race([
    greeting.catch(howItEnded),
    sleep(HANDSHAKE_MS, `did not answer within ${HANDSHAKE_MS / 1000} s`),
  ]);
  if (typeof answer === 'object' && answer?.protocolVersion === PROTOCOL_VERSION)
    return print({ type: 'ready', text: `${answer.agentInfo?.name ?? 'an agent'} ${answer.agentInfo?.version ?? ''}` });
  const what = typeof answer === 'string' ? answer : `answered with the version ${answer?.protocolVersion}`;
  throw new UsageError(
    `The command of --acp-cmd does not speak version ${PROTOCOL_VERSION} of the Agent Client Protocol: it ${what}${complaint.trim() && ` (${oneLine(complaint, 300)})`}. Most agents need an argument for that, as in "gemini --acp" or "opencode acp". For a program that reads its prompt from stdin, use --agent-cmd.`,
  );
}

function howItEnded(error: unknown): Promise<string> {
  return Promise.race([exited, sleep(300, `gave no valid answer (${oneLine(messageOf(error), 100)})`)]);
}
