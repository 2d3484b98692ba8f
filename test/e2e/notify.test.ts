import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { gate } from '../support/stubs.ts';
import { plan, until, world } from '../support/world.ts';

const { repo, env } = world();

describe.concurrent('--notify', () => {
  test('a URL gets the status, a failed delivery is made again, and the run neither waits for it nor logs the URL', async () => {
    const [received, runEnded] = [[], gate()];
    const server = createServer(async (request, response) => {
      const chunks = [];
      for await (const chunk of request) chunks.push(chunk);
      await runEnded.pass();
      response.writeHead(received.push(JSON.parse(Buffer.concat(chunks))) === 1 ? 503 : 200).end();
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const url = `http://127.0.0.1:${server.address().port}/s3cret-path`;
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run('work', '--notify', url);
    runEnded.open();
    await until(() => received.length === 2);
    expect(received).toMatchObject([{ state: 'done', attention: [] }, { state: 'done' }]);
    expect(r.log()).toContain('not delivered (the server answered 503), and is tried again');
    const dry = await r.run('work', '--notify', url, '--dry-run');
    expect(JSON.stringify([result, dry, filesUnder(r.dir).map(readText), r.git('log', '-p')])).not.toContain('s3cret');
  });

  test('a URL in a file that git does not ignore is refused', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    r.write({ 'ralph.yml': 'review: "off"\nnotify: http://127.0.0.1:9/s3cret\n' });
    const { code, log } = await r.run('work');
    expect([code, log]).toEqual([2, expect.stringMatching(/^(?!.*s3cret).*ralph.yml:2: this URL is a secret/)]);
  });

  test("the desktop gets an agent's words as text", async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const program = '#!/bin/sh\nprintf "%s\\n" "$@" > "$OUT/shown"\n';
    r.write({ '../bin/notify-send': program, '../bin/osascript': program });
    r.env.PATH = `${r.out}/bin:${env.PATH}`;
    const { log } = await r.run(
      `echo 'ESCALATE: see $(touch ran) "now"' > STOP`,
      '--notify',
      'desktop',
      '--name',
      'asks',
    );
    expect([r.noted('shown'), r.has('ran')], log).toEqual([
      expect.stringMatching(/ralph asks: escalated\n.*\$\(touch ran\) "now"/),
      false,
    ]);
  });
});
