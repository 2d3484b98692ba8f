// What a client may use of this folder. None of it loads the Temporal SDK.
export { hasEnded } from './background.ts';
export { type Cluster, clusterAt, externalCluster, uiLink } from './cluster.ts';
export { installedTemporal, obtainTemporal } from './program.ts';
export { endRunProcesses, endWorker, ensureWorker, readWorker, stopServer, workerLog } from './registry.ts';
export { ensureServer, holdServer, launchServer, type ServerStatus, serverStatus } from './server.ts';
export { WORKFLOW_TASK_TIMEOUT_MS, workflowStart } from './start.ts';
