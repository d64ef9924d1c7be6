# shellcheck shell=bash disable=SC2154 # ./dev sets python and folder
# Runs the linters, over the whole tree or over the files that have changed.

lint_tools=${XDG_CACHE_HOME:-$HOME/.cache}/fabricmark-lint
lint_rules=(.clang-format .clang-tidy pyproject.toml tools/lint-requirements.txt tools/lint.sh tools/tidy.py)

install_python_linters() {
  ! cmp -s tools/lint-requirements.txt "$lint_tools/requirements.txt" || return 0
  say "installing ruff and mypy into $lint_tools"
  "$python" -m venv "$lint_tools"
  "$lint_tools/bin/pip" install --quiet --requirement tools/lint-requirements.txt
  cp tools/lint-requirements.txt "$lint_tools/requirements.txt"
}

run_ruff() { # FILE...
  "$lint_tools/bin/ruff" check --quiet "$@"
  "$lint_tools/bin/ruff" format --check --quiet "$@"
}

is_shell_script() { [[ $1 == *.sh ]] || head -n 1 "$1" | grep -qaE '^#!.*[/ ](ba)?sh\b'; }

lint_files() { # FILE...
  local file cxx=() scripts=() modules=()
  for file in "$@"; do
    [ -f "$file" ] || continue
    case $file in
      *.cpp | *.hpp | *.c | *.cu) cxx+=("$file") ;;
      *.py) modules+=("$file") ;;
      *) if is_shell_script "$file"; then scripts+=("$file"); fi ;;
    esac
  done
  if [ ${#scripts[@]} != 0 ]; then stage shellcheck shellcheck --external-sources "${scripts[@]}"; fi
  if [ ${#modules[@]} != 0 ]; then
    stage ruff run_ruff "${modules[@]}"
    # A change to one module can break another's types, so mypy sees them all.
    stage mypy "$lint_tools/bin/mypy" --no-error-summary
  fi
  if [ ${#cxx[@]} != 0 ]; then
    stage clang-format clang-format --dry-run --Werror "${cxx[@]}"
    stage clang-tidy "$python" tools/tidy.py "$folder" "$lint_tools/tidy-passed" "${cxx[@]}"
  fi
  git rev-parse HEAD >"$folder/linted-commit"
}

# HEAD as it was when the linters last passed, so that a commit hides no change from them.
last_linted_commit() { cat "$folder/linted-commit" 2>/dev/null || echo HEAD; }

lint_all() {
  local files
  mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard)
  # A git that fails must not pass for a tree without files.
  wait $!
  lint_files "${files[@]}"
}

lint_changes() { # COMMIT
  local files
  if ! git diff --quiet "$1" -- "${lint_rules[@]}"; then
    say "the linters' own settings have changed, so they see every file"
    lint_all
    return
  fi
  mapfile -d '' files < <(git diff -z --name-only "$1" -- && git ls-files -z --others --exclude-standard)
  wait $!
  say "files that have changed since $(git rev-parse --short "$1"): ${#files[@]}"
  lint_files "${files[@]}"
}
