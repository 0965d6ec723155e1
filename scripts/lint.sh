# ./dev lint [--fix]: every linter, on source and tests alike.
source scripts/lib/common.sh

[[ ${1:---fix} == --fix ]] || bad_option "$1"
need_packages build
need_packages lint
need_python
need_tool eslint with_npm eslint@9 @eslint/js@9 globals@16
python_tools=$TOOLS/python/bin

# on_files PATTERN COMMAND...: for the files that git has, or would add. COMMAND may start with xargs options.
on_files() {
    git ls-files -z --cached --others --exclude-standard "$1" | xargs -0 -r "${@:2}"
}

clang_tidy() {
    local gcc_only='-fprofile|-mstringop|-Wno-missing-profile|-dumpbase '
    sed -E "s/ ($gcc_only)[^ ]*//g" build/compile_commands.json >.dev/compile_commands.json
    on_files '*.c' -n 4 -P "$(nproc)" nice clang-tidy -p .dev --quiet 2>&1 | sed '/^[0-9]* warnings* generated/d'
}

if [[ ${1-} == --fix ]]; then
    on_files '*.[ch]' clang-format -i
    "$python_tools/ruff" check --quiet --fix-only
    "$python_tools/ruff" format --quiet
fi

stage "clang-format" on_files '*.[ch]' clang-format --dry-run --Werror
stage "layers" "$python_tools/python" scripts/layers.py
stage "shellcheck" shellcheck dev .ci/run scripts/*.sh scripts/lib/*.sh
stage "ruff check" "$python_tools/ruff" check --quiet
stage "ruff format" "$python_tools/ruff" format --quiet --check
stage "mypy" "$python_tools/mypy" --no-error-summary
stage "eslint" env NODE_PATH="$TOOLS/eslint/node_modules" "$TOOLS/eslint/node_modules/.bin/eslint" \
    --config scripts/eslint.config.cjs --max-warnings 0 sync/server/web
stage "compiler warnings" env TAGSYNC_WERROR=ON bash scripts/build.sh plain all
stage "clang-tidy" clang_tidy
fail_if_any_stage_did
say "lint found nothing"
