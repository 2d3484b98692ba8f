import { type ClientConnectConfig, toClientOptions } from '@temporalio/envconfig';
import { parseDuration } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import { HEARTBEAT_MS } from '../core/temporal/heartbeat.ts';
import { isFile } from '../system/disk/files.ts';
import { temporalProfile } from '../system/temporal-profile.ts';
import { ensureServer, serverStatus } from './server.ts';

export interface Cluster {
  embedded: boolean;
  namespace: string;
  /** How often a running activity tells the server that it is alive. */
  heartbeatMs: number;
  /** What both kinds of Temporal connection take. */
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
}

/** Temporal Cloud bills each heartbeat that reaches it. */
const CLOUD = /\.(tmprl\.cloud|temporal\.io)(:\d+)?$/i;
const CLOUD_HEARTBEAT_MS = 30_000;
/** Each heartbeat is a write to the server's database. At the usual rate, those of 200 runs leave it no time for their work. */
const MANY_RUNS_HEARTBEAT_MS = 10_000;

/** The external cluster that the environment names, by the Temporal CLI's variables or profiles. Null if it names none. */
export function externalCluster(env: NodeJS.ProcessEnv = process.env): Cluster | null {
  const profile = temporalProfile(env);
  const { address, namespace = 'default', tls } = profile;
  if (!address) return null;
  // The library takes any other word for false, and would send an API key in the clear.
  if (!/^(true|false|1|0|)$/.test(env.TEMPORAL_TLS ?? ''))
    throw new UsageError(`TEMPORAL_TLS is "${env.TEMPORAL_TLS}". Set it to true or false.`);
  if (Boolean(tls?.clientCert) !== Boolean(tls?.clientKey))
    throw new UsageError(
      'A client certificate needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.',
    );
  for (const source of [tls?.clientCert, tls?.clientKey, tls?.serverCACert])
    if (source && 'path' in source && !isFile(source.path))
      throw new UsageError(`There is no certificate or key at ${source.path}. Correct the TLS setting that names it.`);
  return {
    embedded: false,
    namespace,
    heartbeatMs: heartbeatOf(env.RALPH_HEARTBEAT, CLOUD.test(address) ? CLOUD_HEARTBEAT_MS : HEARTBEAT_MS),
    connection: { ...toClientOptions(profile).connectionOptions, address },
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
  const namespace = (external && temporalProfile().namespace) || 'default';
  return base
    ? `${base}/namespaces/${namespace}/workflows${workflowId ? `/${encodeURIComponent(workflowId)}` : ''}`
    : null;
}
