# What every ./dev command starts from. The working folder is the checkout.
set -euo pipefail
shopt -s inherit_errexit nullglob

# Tools and server data stay outside the checkout: the engine refuses to run as root, and the user that
# it runs as instead may be unable to read the checkout. Only its owner can write to either default.
if ((EUID == 0)); then
    TOOLS=${TAGSYNC_TOOLS:-/var/cache/tagsync}
else
    TOOLS=${TAGSYNC_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/tagsync}
fi
umask 022
mkdir -p "$TOOLS" .dev

say() {
    echo "==> $*" >&2
}

die() {
    echo "error: $1" >&2
    [[ -z ${2-} ]] || echo " hint: $2" >&2
    exit 1
}

bad_option() {
    echo "error: unknown option \"$1\"; ./dev help lists them" >&2
    exit 2
}

have() {
    command -v "$1" >/dev/null
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    tail -n 60 <<<"$output" >&2
    return 1
}

# locked FILE COMMAND...: commands that run at the same time take turns at an install or a build.
locked() {
    (
        flock 9
        "${@:2}" 9>&-
    ) 9>"$1"
}

# stage NAME COMMAND...: a check whose failure does not stop the ones after it.
FAILED_STAGES=()
stage() {
    say "$1"
    "${@:2}" || FAILED_STAGES+=("$1")
}

fail_if_any_stage_did() {
    ((${#FAILED_STAGES[@]} == 0)) || die "these failed:$(printf ' [%s]' "${FAILED_STAGES[@]}")"
}

source scripts/lib/install.sh
source scripts/lib/compile.sh
source scripts/lib/servers.sh
