// A file's extended attributes, which on Linux include its ACL. Node has no calls for them.
import type { LibraryHandle } from "koffi";

/** The kernel's limit for a value, and for a list of names. */
const MAX_BYTES = 64 * 1024;
/** These vouch for the old content, and the kernel drops or renews them on a write. */
const OF_THE_CONTENT = ["security.capability", "security.ima", "security.evm"];
const COPYFILE_ACL_AND_XATTR = 0x1 | 0x4;

type Copier = (from: number, to: number) => boolean;

function linuxCopier(libc: LibraryHandle): Copier {
  const list = libc.func("long flistxattr(int fd, void *names, size_t size)");
  const get = libc.func("long fgetxattr(int fd, const void *name, void *value, size_t size)");
  const set = libc.func("int fsetxattr(int fd, const void *name, const void *value, size_t size, int flags)");
  const remove = libc.func("int fremovexattr(int fd, const void *name)");
  const buffer = Buffer.allocUnsafe(MAX_BYTES);
  const raw = (name: string): Buffer => Buffer.from(`${name}\0`, "latin1");
  const namesOf = (fd: number): string[] =>
    buffer
      .toString("latin1", 0, Math.max(0, list(fd, buffer, MAX_BYTES)))
      .split("\0")
      .filter((name) => name && !OF_THE_CONTENT.includes(name));
  const contentOf = (fd: number, name: string): Buffer | undefined => {
    const size = get(fd, raw(name), buffer, MAX_BYTES);
    return size < 0 ? undefined : Buffer.from(buffer.subarray(0, size));
  };
  return (from, to) => {
    const wanted = namesOf(from);
    const copied = wanted.map((name) => {
      const value = contentOf(from, name);
      return value && (contentOf(to, name)?.equals(value) || set(to, raw(name), value, value.length, 0) === 0);
    });
    // A new file inherits its folder's default ACL.
    const removed = namesOf(to).map((name) => wanted.includes(name) || remove(to, raw(name)) === 0);
    return [...copied, ...removed].every(Boolean);
  };
}

let copier: Promise<Copier> | undefined;

/** Gives one open file the attributes of another, and no others. False if some could not be set. */
export async function copyAttributes(from: number, to: number): Promise<boolean> {
  copier ??= import("koffi").then(({ default: koffi }): Copier => {
    const libc = koffi.load(null);
    if (process.platform === "linux") return linuxCopier(libc);
    const copy = libc.func("int fcopyfile(int from, int to, void *state, uint32_t flags)");
    return (source, target) => copy(source, target, null, COPYFILE_ACL_AND_XATTR) === 0;
  });
  return (await copier)(from, to);
}
