import { dirname, join } from 'node:path';
import { isFile, listDirectory, readRange } from '../../system/disk/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';

/** A folder of a project as the survey reads it. Each file is read once. */
export class Folder {
  readonly names: readonly string[];
  private readonly texts = new Map<string, string>();

  /** `parent` is the folder above it, as long as that is in the repository. */
  constructor(
    readonly path: string,
    readonly parent: Folder | null = null,
  ) {
    this.names = listDirectory(path);
  }

  /** Whether it has one of these files. A pattern is matched against the names directly in it. */
  has(...files: (string | RegExp)[]): boolean {
    return files.some((file) => this.find(file) !== undefined);
  }

  find(file: string | RegExp): string | undefined {
    if (typeof file !== 'string') return this.names.find((name) => file.test(name));
    return (file.includes('/') ? isFile(join(this.path, file)) : this.names.includes(file)) ? file : undefined;
  }

  /** The text of a file with plain newlines, or nothing. */
  text(file: string | RegExp): string {
    const name = this.find(file);
    if (!name) return '';
    if (!this.texts.has(name))
      this.texts.set(name, decode(readRange(join(this.path, name), 0, MAX_FILE_BYTES)).text.replace(/\r\n?/g, '\n'));
    return this.texts.get(name) ?? '';
  }

  list(subfolder: string): string[] {
    return listDirectory(join(this.path, subfolder));
  }

  /** This folder and those above it, nearest first. */
  get upwards(): Folder[] {
    return [this, ...(this.parent?.upwards ?? [])];
  }
}

/** A folder, with those above it up to `root`. */
export function openFolder(path: string, root: string): Folder {
  return new Folder(path, path !== root && isInside(root, path) ? openFolder(dirname(path), root) : null);
}
