#!/bin/sh
# Runs a command as on macOS, as far as Linux can: with no /proc, and a `ps` that takes Apple's flags.
# For the shell's tests: test/support/without-proc.sh npm test -- test/shell
set -e
if [ "$1" != --inside ]; then
  # The compiler cannot find itself without /proc.
  npm run -s build
  exec unshare --map-root-user --mount "$0" --inside "$@"
fi
shift

# The real /proc moves to /proc/.real. What stays is for /dev/fd and for Node to find itself, as both can on macOS.
new=$(mktemp -d)
mount -t tmpfs none "$new"
mkdir "$new/.real" "$new/self"
mount --rbind /proc "$new/.real"
ln -s ../.real/self/fd "$new/self"
ln -s "$(command -v node)" "$new/self/exe"
cp /bin/ps "$new/.procps"
cat >"$new/.ps" <<'END'
#!/bin/sh
# While /proc/.broken exists it fails as Apple's does, with code 0.
[ ! -e /proc/.broken ] || { echo "Failure calling sysctl" >&2; exit 0; }
case $1 in -axww) shift; set -- axww "$@" ;; -axEww) shift; set -- axeww "$@" ;; esac
exec /usr/bin/unshare --mount /bin/sh -c 'exec 3</proc/.procps; /bin/mount -n --rbind /proc/.real /proc; exec /proc/self/fd/3 "$@"' ps "$@"
END
chmod +x "$new/.ps"
mount -n --bind "$new/.ps" /bin/ps
mount -n --move "$new" /proc
rmdir "$new"
exec "$@"
