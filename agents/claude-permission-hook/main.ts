import { readFileSync } from 'node:fs';
import { permits } from './permits.ts';

// The program of the `PermissionRequest` hook. Its argument is the policy, which an agent could edit in a file, and the request is on stdin.

const [request, policy] = [readFileSync(0, 'utf8'), process.argv[2] ?? ''].map((text) => JSON.parse(text));
if (permits(request, policy))
  console.log(
    JSON.stringify({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } }),
  );
