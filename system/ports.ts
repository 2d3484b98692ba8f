import { connect, createServer } from 'node:net';

export const HOST = '127.0.0.1';
/** Below the ports that the system gives to outgoing connections. */
export const PORTS = { first: 20_000, count: 10_000 };

/** The first free port from this one on. */
export async function freePort(from: number): Promise<number> {
  for (let step = 0; step < PORTS.count; step++) {
    const port = PORTS.first + ((from - PORTS.first + step) % PORTS.count);
    const free = await new Promise<boolean>((resolve) => {
      const probe = createServer().once('error', () => resolve(false));
      probe.listen(port, HOST, () => probe.close(() => resolve(true)));
    });
    if (free) return port;
  }
  throw new Error(`No port is free on ${HOST}.`);
}

export function listens(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, HOST).once('error', () => resolve(false));
    socket.once('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
