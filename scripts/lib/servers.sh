# Starts and stops servers on loopback. Each has a folder under $SERVERS, which is this checkout's own:
#
#   process   its pid, boot and start time; a pid that has since gone to another process is never signalled
#   compose   in place of `process`, if Docker Compose runs it
#   log, url  its output, and its address once it answers
#   data/     what it stores

SERVERS=$TOOLS/servers/$(pwd -P | sha256sum | cut -c 1-12)

# .dev/env points a shell at the engine of `./dev up`, which must not then be taken for the user's own.
if [[ ${TAGSYNC_ES_URL-} == "${TAGSYNC_DEV_ES_URL-}" ]]; then
    unset TAGSYNC_ES_URL
fi

process_identity() {
    local stat fields
    stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 0
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} == Z ]] || echo "$1 $(</proc/sys/kernel/random/boot_id) ${fields[19]}"
}

compose() {
    TAGSYNC_ES_PORT='' docker compose -f docker/compose.yaml -p "tagsync-${SERVERS##*/}-$1" "${@:2}"
}

is_running() {
    local folder=$SERVERS/$1 started
    if [[ -f $folder/compose ]]; then
        [[ -n $(compose "$1" ps --quiet --status running) ]]
    else
        [[ -f $folder/process ]] && started=$(<"$folder/process") && [[ -n $started ]] &&
            [[ $(process_identity "${started%% *}") == "$started" ]]
    fi
}

# spawn NAME COMMAND...: the server gets a session of its own, so that Ctrl-C here does not reach it.
spawn() {
    local folder=$SERVERS/$1
    rm -f "$folder/url"
    : >"$folder/log"
    (cd "$folder" && exec setsid "${@:2}") </dev/null >"$folder/log" 2>&1 &
    process_identity $! >"$folder/process"
    disown
}

# stop_server NAME [SIGNAL]
stop_server() {
    local folder=$SERVERS/$1 pid tenths
    if [[ -f $folder/compose ]]; then
        quietly compose "$1" stop
    elif is_running "$1"; then
        read -r pid _ <"$folder/process"
        kill "-${2:-TERM}" "$pid"
        for ((tenths = 0; tenths < 600; tenths++)); do
            is_running "$1" || break
            sleep 0.1
        done
        ! is_running "$1" || kill -KILL "$pid"
    fi
    rm -f "$folder/process" "$folder/url"
}

# Stops the server and deletes its data.
remove_server() {
    stop_server "$1" KILL
    [[ ! -f $SERVERS/$1/compose ]] || quietly compose "$1" down --volumes
    rm -rf "${SERVERS:?}/$1"
    rmdir "$SERVERS" 2>/dev/null || true
}

server_failed() {
    tail -n 30 "$SERVERS/$1/log" >&2
    die "$1 did not start"
}

# Takes the first free port from 6379 up. Redis finds that out by binding it, which cannot race.
start_redis() {
    local folder=$SERVERS/redis port
    is_running redis && [[ -f $folder/url ]] && return
    stop_server redis
    mkdir -p "$folder"
    install -d -m 700 "$folder/data"
    for port in {6379..6478}; do
        spawn redis redis-server --bind 127.0.0.1 --port "$port" --dir data --appendonly yes --save ''
        while is_running redis; do
            if grep -q 'Ready to accept connections' "$folder/log"; then
                echo "redis://127.0.0.1:$port" >"$folder/url"
                return
            fi
            sleep 0.1
        done
        grep -q 'Address already in use' "$folder/log" || break
    done
    server_failed redis
}

source scripts/lib/engine.sh
