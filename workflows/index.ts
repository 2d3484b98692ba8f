export { composedBuild } from './build.ts';
export { ralphLoop } from './loop.ts';
