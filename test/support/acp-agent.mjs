// A small agent that speaks ACP. Its argument says how it misbehaves.
import { mkdirSync, writeFileSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream, RequestError } from '@agentclientprotocol/sdk';

const mode = process.argv[2];
const select = (id, category, ...values) => ({
  ...{ id, name: id, category, type: 'select', currentValue: values[0] },
  options: values.map((value) => ({ value, name: value })),
});
const configOptions = [select('m', 'model', 'small', 'large'), select('t', 'thought_level', 'low', 'high')];

agent({ name: 'scripted' })
  .onRequest('initialize', () => ({ protocolVersion: 1, agentInfo: { name: 'scripted', version: '1' } }))
  .onRequest('session/new', () => {
    if (mode === 'logged-out') throw RequestError.authRequired();
    return { sessionId: 's', configOptions };
  })
  .onRequest('session/set_config_option', ({ params: { configId, value } }) => {
    const option = configOptions.find(({ id }) => id === configId);
    if (!option.options.some((one) => one.value === value)) throw RequestError.invalidParams();
    option.currentValue = value;
    return { configOptions };
  })
  .onRequest('session/prompt', async ({ client }) => {
    const update = { sessionUpdate: 'usage_update', used: 10, size: 100_000, cost: { amount: 0.25, currency: 'USD' } };
    await client.notify('session/update', { sessionId: 's', update });
    if (mode === 'crashes') process.stdout.write('', () => process.exit(7));
    if (mode) await new Promise(() => undefined);
    mkdirSync('work');
    writeFileSync('work/T1', configOptions.map(({ currentValue }) => currentValue).join(' '));
    return { stopReason: 'end_turn' };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
