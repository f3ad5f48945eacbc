# What main.sh does between runs. docs/shell.md has the descriptors and the reports.
# It must work under any option that a run has set, and starts no process.

__stockade_folder=$PWD
__stockade_running=
__stockade_status=0
__stockade_on_exit=
cd /workspace || exit
unset OLDPWD
# Endless recursion would otherwise take the shell with it.
: "${FUNCNEST=2000}"

__stockade_return() { builtin return "$1"; }

# Runs the code's own EXIT trap, once, with $1 as its $?.
__stockade_run_exit_trap() {
  builtin set -- "$1" "$__stockade_on_exit"
  __stockade_on_exit=
  __stockade_return "$1" && builtin :
  builtin eval "$2" >&241 2>&242
}

# Reports that the last run ended with the status $1, and waits for the next.
__stockade_wait() {
  # Under `set -a` the code would be exported, and a long one would keep programs from starting.
  builtin local -
  builtin set +a
  if [[ $__stockade_running ]]; then
    [[ ! $__stockade_on_exit ]] || __stockade_run_exit_trap "$1"
    __stockade_running=
    __stockade_status=$1
    builtin printf 'E%d\0' "$1" >&243
  fi
  builtin local IFS= TMOUT=0 LC_ALL=C
  until builtin read -r -u 243 __stockade_code; do
    (($? > 128)) || builtin return 1
  done
  builtin read -r -d '' -u 244 __stockade_state
  builtin read -r -d '' -u 244 __stockade_inputs
  builtin read -r -d '' -u 244 __stockade_code
}

__stockade_forget() { builtin unset -n "$1" && builtin unset -v "$1"; }

# The variable is made anew, since an attribute such as -i would have the text evaluated.
__stockade_input() {
  __stockade_forget "$1" || {
    builtin printf 'the input "%s" is a read-only variable of the shell\n' "$1" >&242
    builtin exit 1
  }
  builtin printf -v "$1" %s "$2"
}

__stockade_begin() {
  builtin eval "$__stockade_inputs"
  __stockade_running=1
  builtin printf 'B\0' >&243
  builtin return "$__stockade_status"
}

# The shell needs the EXIT trap for itself, so it keeps that of the code aside.
trap() {
  { builtin local - && builtin set +x; } 2>/dev/null
  [[ ${1-} != -- ]] || builtin shift
  if ((BASHPID != $$ || $# == 0)) || [[ $1 == -[lpP]* ]]; then
    builtin trap "$@"
    builtin return
  fi
  (($# > 1)) || builtin set -- - "$1"
  builtin local action="$1" condition status=0
  for condition in "${@:2}"; do
    case ${condition^^}:$action in
      EXIT:- | 0:-) __stockade_on_exit= ;;
      EXIT:* | 0:*) __stockade_on_exit=$action ;;
      # Bash would put these back as this function returns.
      ERR:- | DEBUG:- | RETURN:-) builtin trap '' "$condition" ;;
      RETURN:?*) builtin trap "case \${FUNCNAME-} in trap | __stockade_*) ;; *) $action"$'\nesac' RETURN ;;
      *) builtin trap -- "$action" "$condition" || status=$? ;;
    esac
  done
  builtin return "$status"
}

builtin trap '{ [[ ! $__stockade_running ]] || \builtin exit 130; } 2>/dev/null' RTMAX
builtin trap '{ __stockade_status=$? __stockade_running= __stockade_options=$SHELLOPTS; \builtin set +aeuvxET; \builtin . "$__stockade_folder/leave.sh"; } 2>/dev/null' EXIT
