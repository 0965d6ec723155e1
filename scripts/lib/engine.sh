# The search engine: the one at TAGSYNC_ES_URL, else OpenSearch from conda-forge, else Docker Compose.

OPENSEARCH_VERSION=3.5.0
ENGINE_HEAP=${TAGSYNC_ENGINE_HEAP:-1g}
# The quick compiler alone starts the engine in half the time. The benchmark wants both.
ENGINE_JAVA_OPTIONS=-XX:TieredStopAtLevel=1

need_opensearch() {
    local packages=("opensearch=$OPENSEARCH_VERSION")
    [[ $OPENSEARCH_VERSION != 2.* ]] || packages+=(openjdk=21)
    need_tool "opensearch-$OPENSEARCH_VERSION" with_conda "${packages[@]}"
    mkdir -p "$TOOLS/opensearch-$OPENSEARCH_VERSION/libexec/opensearch/plugins"
}

# start_opensearch NAME PORTS: it binds the first free port of the range, and writes down which.
start_opensearch() {
    local prefix=$TOOLS/opensearch-$OPENSEARCH_VERSION data=$SERVERS/$1/data as_user=()
    local home=$prefix/libexec/opensearch
    need_opensearch
    install -d -m 700 "$data"
    if ((EUID == 0)); then
        as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
        chown nobody "$data"
        "${as_user[@]}" test -x "$home/bin/opensearch" ||
            die "the user \"nobody\" cannot read $home" "set TAGSYNC_TOOLS to a folder that it can"
    fi
    "${as_user[@]}" rm -rf "$data"/{config,logs,tmp}
    "${as_user[@]}" mkdir "$data"/{logs,tmp}
    "${as_user[@]}" cp -rL "$home/config" "$data/config"
    "${as_user[@]}" sed -i '/logs\/\|HeapDump/d' "$data/config/jvm.options"
    spawn "$1" "${as_user[@]}" env OPENSEARCH_JAVA_HOME="$prefix/lib/jvm" OPENSEARCH_PATH_CONF="$data/config" \
        OPENSEARCH_TMPDIR="$data/tmp" OPENSEARCH_JAVA_OPTS="-Xms$ENGINE_HEAP -Xmx$ENGINE_HEAP $ENGINE_JAVA_OPTIONS" \
        "$home/bin/opensearch" -Epath.data="$data/indexes" -Epath.logs="$data/logs" \
        -Enetwork.host=127.0.0.1 -Ehttp.port="$2" -Etransport.port=0 -Enode.portsfile=true \
        -Ediscovery.type=single-node -Ecluster.routing.allocation.disk.threshold_enabled=false
}

# start_engine NAME PORTS: returns at once, so that other work can go on until await_engine.
start_engine() {
    if [[ -n ${TAGSYNC_ES_URL-} ]] || is_running "$1"; then
        return
    elif [[ -n $CONDA ]]; then
        say "starting OpenSearch $OPENSEARCH_VERSION"
        start_opensearch "$@"
    elif docker compose version &>/dev/null && docker info &>/dev/null; then
        say "starting Elasticsearch with Docker Compose"
        mkdir -p "$SERVERS/$1"
        touch "$SERVERS/$1"/{compose,log}
        TAGSYNC_ENGINE_HEAP=$ENGINE_HEAP quietly compose "$1" up --detach elasticsearch
    else
        die "there is no search engine to run" \
            "install micromamba, mamba, conda or Docker Compose, or set TAGSYNC_ES_URL to Elasticsearch or OpenSearch"
    fi
}

engine_address() {
    if [[ -f $SERVERS/$1/compose ]]; then
        compose "$1" port elasticsearch 9200
    else
        grep -m 1 '^127\.0\.0\.1:' "$SERVERS/$1/data/logs/http.ports"
    fi
}

# Waits until the engine answers, and exports TAGSYNC_ES_URL.
await_engine() {
    local address deadline=$((SECONDS + 300))
    [[ -z ${TAGSYNC_ES_URL-} ]] || return 0
    say "waiting for the engine"
    until address=$(engine_address "$1" 2>/dev/null) &&
        curl -fs --noproxy '*' -m 60 -o /dev/null "http://$address/_cluster/health?wait_for_status=yellow"; do
        { is_running "$1" && ((SECONDS < deadline)); } || server_failed "$1"
        sleep 0.5
    done
    export TAGSYNC_ES_URL=http://$address
    echo "$TAGSYNC_ES_URL" >"$SERVERS/$1/url"
}

# An empty engine on any free port, which goes when this script ends. Await "$SCRATCH_ENGINE".
SCRATCH_ENGINE=scratch-$$
remove_scratch_engine_on_exit() {
    trap 'wait; remove_server "$SCRATCH_ENGINE"' EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
}
