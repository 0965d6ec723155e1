# ./dev bench [--opensearch|--elasticsearch VERSION] [OPTION...]: sets  the stage for tests/bench.
source scripts/lib/common.sh

bench() {
    (cd "$CALLER_FOLDER" && PYTHONPATH=$OLDPWD "$TOOLS/python/bin/python" -P -m tests.bench "$@")
}

if [[ ${1-} == --opensearch || ${1-} == --elasticsearch ]]; then
    choose_engine "$@"
    shift 2
fi
need_python

if [[ " $* " != *" --help "* ]]; then
    ENGINE_HEAP=${TAGSYNC_ENGINE_HEAP:-2g}
    ENGINE_JAVA_OPTIONS=
    remove_scratch_engine_on_exit
    start_engine "$SCRATCH_ENGINE" 0
    need_packages build run bench
    [[ -d $TOOLS/chdb/chdb ]] || quietly "$TOOLS/python/bin/python" -m pip install --target "$TOOLS/chdb" chdb
    export TAGSYNC_CHDB=$TOOLS/chdb
    compile plain all
    await_engine "$SCRATCH_ENGINE"
fi
bench "$@"
