import { parseDuration } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import { HEARTBEAT_MS } from '../core/heartbeat.ts';
import { readBytes } from '../system/disk/files.ts';
import { temporalSettings } from '../system/temporal-profile.ts';
import { ensureServer, serverStatus } from './server.ts';

export interface Cluster {
  embedded: boolean;
  namespace: string;
  /** How often a running activity tells the server that it is alive. */
  heartbeatMs: number;
  /** What both kinds of Temporal connection take. */
  connection: {
    address: string;
    apiKey?: string;
    metadata?: Record<string, string>;
    tls?:
      | boolean
      | {
          serverNameOverride?: string;
          serverRootCACertificate?: Buffer;
          clientCertPair?: { crt: Buffer; key: Buffer };
        };
  };
}

/** Temporal Cloud bills each heartbeat that reaches it. */
const CLOUD = /\.(tmprl\.cloud|temporal\.io)(:\d+)?$/i;
const CLOUD_HEARTBEAT_MS = 30_000;
/** Each heartbeat is a write to the server's database. At the usual rate, those of 200 runs leave it no time for their work. */
const MANY_RUNS_HEARTBEAT_MS = 10_000;

/** The external cluster that the environment names, by the Temporal CLI's variables or profiles. Null if it names none. */
export function externalCluster(given: NodeJS.ProcessEnv = process.env): Cluster | null {
  const env = temporalSettings(given);
  if (!env.TEMPORAL_ADDRESS) return null;
  const pem = (...names: string[]): Buffer | undefined => {
    for (const name of names) {
      const data = env[`TEMPORAL_TLS_${name}_DATA`];
      const variable = [`TEMPORAL_TLS_${name}_PATH`, `TEMPORAL_TLS_${name}`].find((one) => env[one]);
      if (data) return Buffer.from(data);
      if (!variable) continue;
      const bytes = readBytes(env[variable] ?? '');
      if (bytes) return bytes;
      throw new UsageError(`${variable} names ${env[variable]}, which is not a file. Correct it.`);
    }
    return undefined;
  };
  const [crt, key, authority] = [pem('CLIENT_CERT', 'CERT'), pem('CLIENT_KEY', 'KEY'), pem('SERVER_CA_CERT', 'CA')];
  if (Boolean(crt) !== Boolean(key))
    throw new UsageError(
      'A client certificate needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.',
    );
  const apiKey = env.TEMPORAL_API_KEY || undefined;
  const serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  const secure = env.TEMPORAL_TLS
    ? !/^(false|0|no|off)$/i.test(env.TEMPORAL_TLS)
    : Boolean(apiKey || crt || authority || serverNameOverride);
  const tls = secure && {
    serverNameOverride,
    serverRootCACertificate: authority,
    clientCertPair: crt && key && { crt, key },
  };
  return {
    embedded: false,
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    heartbeatMs: heartbeatOf(env.RALPH_HEARTBEAT, CLOUD.test(env.TEMPORAL_ADDRESS) ? CLOUD_HEARTBEAT_MS : HEARTBEAT_MS),
    connection: { address: env.TEMPORAL_ADDRESS, apiKey, tls, metadata: headersIn(env) },
  };
}

/** The cluster as a long-lived worker uses it. */
export function forManyRuns(cluster: Cluster): Cluster {
  const usual = Math.max(cluster.heartbeatMs, MANY_RUNS_HEARTBEAT_MS);
  return { ...cluster, heartbeatMs: heartbeatOf(process.env.RALPH_HEARTBEAT, usual) };
}

function heartbeatOf(given: string | undefined, usual: number): number {
  if (!given) return usual;
  const ms = parseDuration(given);
  if (ms !== null && ms >= HEARTBEAT_MS && ms <= 3_600_000) return ms;
  throw new UsageError(`RALPH_HEARTBEAT is "${given}": expected a duration from ${HEARTBEAT_MS}ms to 1h, such as 30s.`);
}

function headersIn(env: NodeJS.ProcessEnv): Record<string, string> | undefined {
  const headers = Object.entries(env).flatMap(([name, value]) => {
    const header = /^TEMPORAL_GRPC_META_(.+)/.exec(name)?.[1];
    return header && value ? [[header.toLowerCase().replaceAll('_', '-'), value]] : [];
  });
  return headers.length > 0 ? Object.fromEntries(headers) : undefined;
}

/** The cluster that a run is on. `address` is null for the embedded server, which is started if need be. */
export async function clusterAt(home: string, address: string | null): Promise<Cluster> {
  if (address === null)
    return {
      embedded: true,
      namespace: 'default',
      heartbeatMs: HEARTBEAT_MS,
      connection: { address: await ensureServer(home) },
    };
  const external = externalCluster();
  if (external) return external;
  throw new UsageError(
    `This run is on the cluster at ${address}. Set TEMPORAL_ADDRESS and its credentials, or TEMPORAL_PROFILE, as they were.`,
  );
}

/** The page of the Temporal UI for a workflow, or for all. `TEMPORAL_UI_URL` says where a cluster's UI is. */
export function uiLink(home: string, external: boolean, workflowId?: string): string | null {
  const base = external ? process.env.TEMPORAL_UI_URL?.replace(/\/$/, '') : serverStatus(home).ui;
  const namespace = (external && temporalSettings().TEMPORAL_NAMESPACE) || 'default';
  return base
    ? `${base}/namespaces/${namespace}/workflows${workflowId ? `/${encodeURIComponent(workflowId)}` : ''}`
    : null;
}
