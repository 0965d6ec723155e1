# ./dev up: Redis and the engine, which keep their data until ./dev down --purge.
source scripts/lib/common.sh

(($# == 0)) || bad_option "$1"
own_engine=${TAGSYNC_ES_URL-}
start_engine engine 9200-9299
need_packages run
start_redis
await_engine engine

{
    printf 'export PATH=%q:%s\n' "$PWD/build" "\"\$PATH\""
    echo "export TAGSYNC_REDIS_URL=$(<"$SERVERS/redis/url")"
    # The user's own URL may hold a password, so it is neither written down nor shown.
    [[ -n $own_engine ]] || echo "export TAGSYNC_ES_URL=$TAGSYNC_ES_URL TAGSYNC_DEV_ES_URL=$TAGSYNC_ES_URL"
} >.dev/env
[[ -z $own_engine ]] || TAGSYNC_ES_URL=TAGSYNC_ES_URL
say "Redis is at $(<"$SERVERS/redis/url") and the engine at $TAGSYNC_ES_URL; to use them: source .dev/env"
