/** Like `Promise.all`, but a failure is thrown only once the others have ended too, so nothing is left running. */
export async function together<T extends unknown[]>(...work: T): Promise<{ [Index in keyof T]: Awaited<T[Index]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
