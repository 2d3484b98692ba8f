/** How often a running activity tells the server that it is alive, unless the cluster bills for that. */
export const HEARTBEAT_MS = 400;

/** How long the server waits for a heartbeat before it takes the worker for dead. */
export function heartbeatTimeoutMs(heartbeatMs: number): number {
  return Math.max(2000, heartbeatMs * 3);
}
