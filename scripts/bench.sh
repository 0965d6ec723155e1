# ./dev bench [OPTION...]: sets the stage for tests/bench, which takes the options.
source scripts/lib/common.sh

bench() {
    (cd "$CALLER_FOLDER" && PYTHONPATH=$OLDPWD "$TOOLS/python/bin/python" -P -m tests.bench "$@")
}

need_python
if [[ " $* " != *" --help "* ]]; then
    ENGINE_HEAP=${TAGSYNC_ENGINE_HEAP:-2g}
    ENGINE_JAVA_OPTIONS=
    remove_scratch_engine_on_exit
    start_engine "$SCRATCH_ENGINE" 0
    need_packages build run bench
    compile plain all
    await_engine "$SCRATCH_ENGINE"
fi
bench "$@"
