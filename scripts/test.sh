# ./dev test: unit and end-to-end tests. Every stage runs, even after one has failed.
source scripts/lib/common.sh

variants=(plain)
suites=(tests/e2e)
[[ ! -d ../shared || ! -d tests/shared ]] || suites+=(tests/shared)
engine=$SCRATCH_ENGINE
! is_running engine || engine=engine

while (($#)); do
    case $1 in
    --sanitizers) variants+=(asan tsan) ;;
    --opensearch | --elasticsearch)
        choose_engine "$@"
        engine=$SCRATCH_ENGINE
        shift
        ;;
    --valkey)
        need_tool valkey with_conda valkey-server
        export TAGSYNC_REDIS_SERVER=$TOOLS/valkey/bin/valkey-server
        ;;
    --redis)
        need_tool "redis-${2:?needs a version}" with_conda "redis-server=$2"
        export TAGSYNC_REDIS_SERVER=$TOOLS/redis-$2/bin/redis-server
        shift
        ;;
    --release-checks)
        need_packages clang
        need_tool hiredis-1 with_conda 'libhiredis>=1'
        export TAGSYNC_HIREDIS_1=$TOOLS/hiredis-1
        suites+=(tests/release)
        ;;
    --)
        shift
        break
        ;;
    *) bad_option "$1" ;;
    esac
    shift
done

# The engine and the tools get ready while the compiler works.
remove_scratch_engine_on_exit
{
    start_engine "$engine" 0
    need_python
} &
tools_job=$!
need_packages build
need_packages run test &
packages_job=$!
for variant in "${variants[@]}"; do
    if [[ $variant == tsan ]]; then compile tsan tagsync; else compile "$variant" all; fi
done
wait "$tools_job"
wait "$packages_job"

# end_to_end VARIANT PYTEST_ARGUMENT...
end_to_end() {
    TAGSYNC_BIN=$PWD/$(build_folder "$1")/tagsync "$TOOLS/python/bin/python" -m pytest -q --durations=5 \
        --numprocesses $(($(nproc) < 8 ? $(nproc) + 1 : 8)) "${@:2}"
}

for variant in "${variants[@]}"; do
    [[ $variant == tsan ]] || stage "unit tests ($variant)" ctest --test-dir "$(build_folder "$variant")" \
        --parallel "$(nproc)" --output-on-failure --no-tests=error
done
await_engine "$engine"
for variant in "${variants[@]}"; do
    case $variant in
    plain) selection=(-o "testpaths=${suites[*]}") ;;
    asan) selection=(-m 'not plain') ;;
    tsan) selection=(-m 'threads and not plain') ;;
    esac
    stage "end-to-end tests ($variant)" end_to_end "$variant" "${selection[@]}" "$@"
done
fail_if_any_stage_did
