# ./dev fuzz [SECONDS [TARGET...]]: the corpus grows in build-fuzz/corpus, and crashes land in build-fuzz/.
source scripts/lib/common.sh

seconds=${1:-30}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || bad_option "$seconds"
names=("${@:2}")
if ((${#names[@]} == 0)); then
    mapfile -t names < <(basename -s .c tests/fuzz/fuzz_*.c)
fi
need_packages clang
compile fuzz fuzzers

for name in "${names[@]#fuzz_}"; do
    mkdir -p "build-fuzz/corpus/$name"
    arguments=("-max_total_time=$seconds" -timeout=10 "-artifact_prefix=build-fuzz/$name-" "build-fuzz/corpus/$name")
    [[ ! -d tests/fuzz/seeds/$name ]] || arguments+=("tests/fuzz/seeds/$name")
    [[ ! -f tests/fuzz/$name.dict ]] || arguments+=("-dict=tests/fuzz/$name.dict")
    stage "fuzzing $name for $seconds s" quietly env G_SLICE=always-malloc "build-fuzz/fuzz_$name" "${arguments[@]}"
done
fail_if_any_stage_did
say "no target failed"
