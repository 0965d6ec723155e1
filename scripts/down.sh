# ./dev down [--purge]: stops every server that this checkout's ./dev started, and no other.
source scripts/lib/common.sh

[[ ${1:---purge} == --purge ]] || bad_option "$1"
for folder in "$SERVERS"/*; do
    name=${folder##*/}
    ! is_running "$name" || say "stopping $name"
    if [[ ${1-} == --purge || $name == scratch-* ]]; then
        remove_server "$name"
    else
        stop_server "$name"
    fi
done
rm -f .dev/env
[[ ${1-} != --purge ]] || rm -rf examples/shop/{web,app,crm,orders.csv}
