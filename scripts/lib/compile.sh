# The builds, each in a folder of its own: plain in build/, the others in build-VARIANT/.

declare -A BUILD_OPTIONS=(
    [plain]="-DCMAKE_BUILD_TYPE=Release"
    [asan]="-DCMAKE_BUILD_TYPE=Debug -DTAGSYNC_SANITIZE=address"
    [tsan]="-DCMAKE_BUILD_TYPE=Debug -DTAGSYNC_SANITIZE=thread"
    [fuzz]="-DCMAKE_BUILD_TYPE=Debug -DTAGSYNC_FUZZ=ON -DCMAKE_C_COMPILER=clang"
)

build_folder() {
    if [[ $1 == plain ]]; then echo build; else echo "build-$1"; fi
}

run_cmake() {
    local folder options
    folder=$(build_folder "$1")
    read -ra options <<<"${BUILD_OPTIONS[$1]}"
    [[ -z ${TAGSYNC_WERROR-} ]] || options+=("-DTAGSYNC_WERROR=$TAGSYNC_WERROR")
    [[ -f $folder/CMakeCache.txt ]] || options+=(-G Ninja)
    quietly cmake -S . -B "$folder" "${options[@]}"
    # Off a terminal, Ninja gives each step a line; only warnings and errors are worth keeping.
    if [[ -t 2 ]]; then
        cmake --build "$folder" --parallel "$(nproc)" --target "${@:2}" >&2
    else
        cmake --build "$folder" --parallel "$(nproc)" --target "${@:2}" | sed '/^\[[0-9/]*\] /d' >&2
    fi
}

# compile VARIANT TARGET...
compile() {
    [[ -v BUILD_OPTIONS[$1] ]] || die "there is no \"$1\" build" "choose one of: ${!BUILD_OPTIONS[*]}"
    need_packages build
    say "building ${*:2} in $(build_folder "$1")/"
    locked ".dev/$1.lock" run_cmake "$@"
}
