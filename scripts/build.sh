# ./dev build [VARIANT [TARGET]]
source scripts/lib/common.sh

compile "${1:-plain}" "${2:-tagsync}"
