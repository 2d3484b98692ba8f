// What a client may use of this folder. None of it loads the Temporal SDK.
export { type Cluster, clusterAt, externalCluster, uiLink } from './cluster.ts';
export { inputFor, messageFor, privacyOf, privacyOfNewRuns, privacyOnRestart } from './privacy.ts';
export { installedTemporal, obtainTemporal } from './program.ts';
export {
  endWorker,
  ensureWorker,
  readWorker,
  stopServer,
  withWorkerLock,
  workerGone,
  workerLog,
} from './registry.ts';
export { ensureServer, holdServer, launchServer, ownersLink, type ServerStatus, serverStatus } from './server.ts';
export { WORKFLOW_TASK_TIMEOUT_MS, workflowStart } from './start.ts';
