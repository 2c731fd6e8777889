# Shared by the scripts beside it. It takes ROOT off the arguments, and sets here, checkout and root.

fail() {
    echo "$1" >&2
    exit 2
}

[ $# -gt 0 ] || fail "Usage: $0 ROOT [ARGUMENT...], where ROOT is the chroot's folder."
here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../..")
root=$(realpath --canonicalize-missing "$1")
shift

case "$root/" in
"$checkout"/*) fail "Keep the chroot outside the checkout." ;;
esac
if [ ! -e "$root/.wine-chroot" ]; then
    [ "$(basename "$0")" = setup ] || fail "$root is not set up. Run packaging/wine/setup first."
    [ -z "$(ls -A "$root" 2>/dev/null)" ] || fail "$root holds other files. Name a new or empty folder."
    mkdir -p "$root"
    touch "$root/.wine-chroot"
fi
