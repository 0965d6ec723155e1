# Installs what is missing: libraries and Redis from Debian's packages, the rest under $TOOLS.

declare -A DEBIAN_PACKAGES=(
    [build]="gcc libc6-dev cmake ninja-build pkg-config libglib2.0-dev libjansson-dev libpcre2-dev libyaml-dev
             libxxhash-dev libcurl4-openssl-dev libhiredis-dev libssl-dev libarchive-dev libmicrohttpd-dev
             zlib1g-dev libcmocka-dev tzdata"
    [run]="redis-server curl python3"
    [test]="chromium chromium-driver git openssl zstd dpkg-dev file"
    [lint]="clang-format clang-tidy shellcheck git"
    [clang]="clang libclang-rt-dev"
    [bench]="wrk time"
        [archives]="curl unzip"
    [venv]="python3-venv"
    [node]="npm"
)

# As pip names them. The linters are pinned, since a new release brings new complaints.
PYTHON_PACKAGES=(pytest pytest-xdist requests redis jsonschema selenium duckdb opensearch-py botocore
    'ruff==0.16.*' 'mypy==1.20.*')
declare -A CONDA_NAMES=([redis]=redis-py [duckdb]=python-duckdb)

CONDA=$(command -v micromamba || command -v mamba || command -v conda || true)

missing_packages() {
    local group package
    for group; do
        for package in ${DEBIAN_PACKAGES[$group]}; do
            [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
                echo "$package"
        done
    done
}

install_packages() {
    local missing as_root=() apt
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        { have sudo && sudo true; } ||
            die "some packages are missing" "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
    quietly "${apt[@]}" update
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# need_packages GROUP...
need_packages() {
    local group
    if ! have apt-get; then
        for group; do
            say "not a Debian system; assuming that it has the equivalents of: $(xargs <<<"${DEBIAN_PACKAGES[$group]}")"
        done
    elif [[ -n $(missing_packages "$@") ]]; then
        locked "$TOOLS/apt.lock" install_packages "$@"
    fi
}

# install_tool NAME INSTALLER ARGUMENT...: fills $TOOLS/NAME, unless the same call has finished before.
install_tool() {
    local folder=$TOOLS/$1
    [[ -f $folder/.installed && $(<"$folder/.installed") == "${*:2}" ]] && return
    say "installing $1 in $folder"
    rm -rf "$folder"
    "$2" "$folder" "${@:3}"
    echo "${*:2}" >"$folder/.installed"
}

# need_tool NAME INSTALLER ARGUMENT...: calls with one installer take turns, since they share its cache.
need_tool() {
    locked "$TOOLS/$2.lock" install_tool "$@"
}

with_conda() {
    [[ -n $CONDA ]] || die "${*:2} comes from conda-forge" "install micromamba, mamba or conda"
    quietly "$CONDA" create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# with_maven_zip FOLDER GROUP ARTIFACT VERSION
with_maven_zip() {
    local url=${TAGSYNC_MAVEN_URL:-https://repo.maven.apache.org/maven2}/${2//.//}/$3/$4/$3-$4.zip
    need_packages archives
    mkdir -p "$1"
    curl -fsSL --retry 3 -o "$1/download.zip" "$url" || die "cannot download $3 $4" "check the version"
    unzip -q "$1/download.zip" -d "$1"
    rm "$1/download.zip"
}

need_java() {
    need_tool java with_conda openjdk=21
}

with_pip() {
    need_packages venv
    quietly python3 -m venv "$1"
    quietly "$1/bin/pip" install "${@:2}"
}

with_npm() {
    have npm || need_packages node
    quietly npm install --prefix "$1" --no-audit --no-fund "${@:2}"
}

# Leaves python, pytest, ruff and mypy in $TOOLS/python/bin.
need_python() {
    local package names=()
    if [[ -z $CONDA ]]; then
        need_tool python with_pip "${PYTHON_PACKAGES[@]}"
        return
    fi
    for package in "${PYTHON_PACKAGES[@]}"; do
        names+=("${CONDA_NAMES[$package]:-${package/==/=}}")
    done
    need_tool python with_conda python=3.12 "${names[@]}"
}
