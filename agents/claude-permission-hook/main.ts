import { readFileSync } from 'node:fs';
import { permits } from './permits.ts';

// The program of the `PermissionRequest` hook. Its argument is the file of the policy, and the request is on stdin.

const [request, policy] = [0, process.argv[2] ?? ''].map((file) => JSON.parse(readFileSync(file, 'utf8')));
if (permits(request, policy))
  console.log(
    JSON.stringify({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } }),
  );
