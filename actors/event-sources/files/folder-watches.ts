import { type FSWatcher, statSync, watch } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

export interface FolderWatch {
  close(): void;
}

/** Tells the name of whatever changes directly in a folder. */
export type WatchFolder = (directory: string, hear: (name: string) => void) => FolderWatch;

type OnError = (error: Error) => void;

export function watchingEach(onError: OnError): WatchFolder {
  return (directory, hear) => watch(directory, (_change, name) => name && hear(name)).on("error", onError);
}

/** One recursive watch on the root serves all the folders in it. The root comes first. */
export function watchingWhole(root: string, onError: OnError): WatchFolder {
  const byFolder = new Map<string, Set<(name: string) => void>>();
  let whole: { watcher: FSWatcher; inode: number } | undefined;

  function dispatch(_change: string, name: string | null): void {
    const path = join(root, name ?? "");
    for (const hear of byFolder.get(path === root ? root : dirname(path)) ?? []) hear(basename(path));
  }

  function watchRoot(): void {
    const inode = statSync(root).ino;
    if (whole?.inode === inode) return;
    whole?.watcher.close();
    whole = { watcher: watch(root, { recursive: true }, dispatch).on("error", onError), inode };
  }

  return (directory, hear) => {
    const folder = resolve(directory);
    if (folder === root) watchRoot();
    const listeners = byFolder.get(folder) ?? new Set();
    byFolder.set(folder, listeners.add(hear));
    return {
      close() {
        if (listeners.delete(hear) && listeners.size === 0) byFolder.delete(folder);
        if (byFolder.size > 0) return;
        whole?.watcher.close();
        whole = undefined;
      },
    };
  };
}
