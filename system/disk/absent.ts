import { codeOf } from '../../core/errors.ts';

/** The last two are for a text that can be no path at all: too long, or with a NUL in it. */
const NOTHING_THERE = ['ENOENT', 'ENOTDIR', 'EISDIR', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'];

/** The result of a read, or the fallback if the path leads to nothing. */
export function orWhenAbsent<T, U>(read: () => T, fallback: U): T | U {
  try {
    return read();
  } catch (error) {
    if (NOTHING_THERE.includes(String(codeOf(error)))) return fallback;
    throw error;
  }
}
