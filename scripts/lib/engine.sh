# The search engine: the one at TAGSYNC_ES_URL, else one that runs from $TOOLS, else Docker Compose.

ENGINE=opensearch
ENGINE_VERSION=3.5.0
ENGINE_HEAP=${TAGSYNC_ENGINE_HEAP:-1g}
# The quick compiler alone starts the engine in half the time. The benchmark wants both.
ENGINE_JAVA_OPTIONS=-XX:TieredStopAtLevel=1

# choose_engine --opensearch|--elasticsearch VERSION
choose_engine() {
    [[ -z ${TAGSYNC_ES_URL-} ]] || die "TAGSYNC_ES_URL already names an engine" "unset it, or drop $1"
    [[ -n $CONDA ]] || die "the engine or its Java comes from conda-forge" "install micromamba, mamba or conda"
    ENGINE=${1#--}
    ENGINE_VERSION=${2:?needs a version}
}

# Each need_ENGINE sets the caller's `home`, `java` and `settings`.
need_opensearch() {
    local name=opensearch-$ENGINE_VERSION packages=("opensearch=$ENGINE_VERSION")
    [[ $ENGINE_VERSION != 2.* ]] || packages+=(openjdk=21)
    need_tool "$name" with_conda "${packages[@]}"
    home=$TOOLS/$name/libexec/opensearch java=$TOOLS/$name/lib/jvm settings=()
    mkdir -p "$home/plugins"
    [[ $ENGINE_VERSION == 2.* ]] || return 0 # the plugin is not published for every version
    need_tool "$name/libexec/opensearch/plugins/security" with_maven_zip \
        org.opensearch.plugin opensearch-security "$ENGINE_VERSION.0"
    need_tool "$name/libexec/opensearch/config/opensearch-security" with_security_settings
    settings=(-Eplugins.security.{allow_default_init_securityindex=true,restapi.roles_enabled=all_access}
        -Eplugins.security.ssl.transport.pem{cert,key,trustedcas}_filepath=opensearch-security/node.pem)
}

# For OpenSearch's security plugin, which wants a certificate even on one node. A request with no login may do
# anything.
with_security_settings() {
    need_packages test
    cp -r tests/support/opensearch_security "$1"
    local kind
    for kind in actiongroups:action_groups internalusers:internal_users roles:roles tenants:tenants; do
        echo "_meta: {type: ${kind%:*}, config_version: 2}" >"$1/${kind#*:}.yml"
    done
    quietly openssl req -x509 -nodes -newkey rsa:2048 -days 3650 -subj /CN=node -keyout "$1/key" -out "$1/cert"
    cat "$1/key" "$1/cert" >"$1/node.pem"
    chmod -R a+rX "$1"
}

# Elastic's own smallest build. Every user has the role of a request with no login, so that role
# leaves out the names with which tests try roles of their own.
need_elasticsearch() {
    need_java
    need_tool "elasticsearch-$ENGINE_VERSION" with_maven_zip \
        org.elasticsearch.distribution.integ-test-zip elasticsearch "$ENGINE_VERSION"
    home=$TOOLS/elasticsearch-$ENGINE_VERSION/elasticsearch-$ENGINE_VERSION java=$TOOLS/java/lib/jvm
    settings=(-Expack.security.enabled=true -Expack.security.authc.anonymous.roles=anyone
        -Eresource.reload.interval.high=200ms)
    echo 'anyone: {cluster: [all], indices: [{names: ["/~(test-guarded-.*)/"], privileges: [all]}]}' >"$home/config/roles.yml"
    chmod -R a+rX "$home"
}

# run_engine NAME PORTS: it binds the first free port of the range, and writes down which.
run_engine() {
    local data=$SERVERS/$1/data as_user=() home java settings prefix=OPENSEARCH
    [[ $ENGINE == opensearch ]] || prefix=ES
    "need_$ENGINE"
    install -d -m 700 "$data"
    if ((EUID == 0)); then
        as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
        chown nobody "$data"
        "${as_user[@]}" test -x "$home/bin/$ENGINE" ||
            die "the user \"nobody\" cannot read $home" "set TAGSYNC_TOOLS to a folder that it can"
    fi
    "${as_user[@]}" rm -rf "$data"/{config,logs,tmp}
    "${as_user[@]}" mkdir "$data"/{logs,tmp}
    "${as_user[@]}" cp -rL "$home/config" "$data/config"
    "${as_user[@]}" sed -i '/logs\/\|gc\.log\|HeapDump/d' "$data/config/jvm.options"
    spawn "$1" "${as_user[@]}" env "${prefix}_JAVA_HOME=$java" "${prefix}_PATH_CONF=$data/config" \
        "${prefix}_TMPDIR=$data/tmp" "${prefix}_JAVA_OPTS=-Xms$ENGINE_HEAP -Xmx$ENGINE_HEAP $ENGINE_JAVA_OPTIONS" \
        "$home/bin/$ENGINE" -Epath.data="$data/indexes" -Epath.logs="$data/logs" \
        -Enetwork.host=127.0.0.1 -Ehttp.port="$2" -Etransport.port=0 -Enode.portsfile=true \
        -Ediscovery.type=single-node -Ecluster.routing.allocation.disk.threshold_enabled=false "${settings[@]}"
}

# start_engine NAME PORTS: returns at once, so that other work can go on until await_engine.
start_engine() {
    if [[ -n ${TAGSYNC_ES_URL-} ]] || is_running "$1"; then
        return
    elif [[ -n $CONDA ]]; then
        say "starting $ENGINE $ENGINE_VERSION"
        run_engine "$@"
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
