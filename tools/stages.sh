# shellcheck shell=bash
# Times the stages of a job, and lists them when it ends, whether or not it passed.

stage_times=() running_stage='' stage_began=0

stage_line() { printf '%-28s%3d min %02d s' "$1" $(($2 / 60)) $(($2 % 60)); } # NAME SECONDS

stage() { # NAME COMMAND [ARG...]
  running_stage=$1 stage_began=$SECONDS
  say "$1"
  "${@:2}"
  stage_times+=("$(stage_line "$1" $((SECONDS - stage_began)))")
  running_stage=
}

list_stages() {
  local line
  [ -z "$running_stage" ] || stage_times+=("$(stage_line "$running_stage" $((SECONDS - stage_began)))  FAILED")
  [ ${#stage_times[@]} != 0 ] || return 0
  for line in "${stage_times[@]}" "$(stage_line 'in all' $SECONDS)"; do say "$line"; done
}
