# What main.sh does between runs. docs/shell.md has the descriptors and the reports.
# It must work under any option that a run has set, and starts no process.

__stockade_folder=$PWD
__stockade_running=
__stockade_status=0
__stockade_on_exit=
__stockade_subshell_traps=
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

# As `trap -p`, with the code's EXIT trap in place of ours, and without RTMAX.
__stockade_list_traps() {
  builtin local __stockade_condition __stockade_failed=0
  [[ ${1-} != -- ]] || builtin shift
  if (($# == 0)); then
    while (($# < 64)); do builtin set -- "$@" $#; done
    builtin set -- "$@" DEBUG ERR RETURN
  fi
  for __stockade_condition; do
    case ${__stockade_condition^^} in
      EXIT | 0) [[ ! $__stockade_on_exit ]] || builtin printf 'trap -- %s EXIT\n' "${__stockade_on_exit@Q}" ;;
      *) builtin trap -p "$__stockade_condition" || __stockade_failed=1 ;;
    esac
  done
  builtin return "$__stockade_failed"
}

# The shell needs the EXIT trap for itself, so it keeps that of the code aside.
trap() {
  { builtin local - && builtin set +x; } 2>/dev/null
  [[ ${1-} != -- ]] || builtin shift
  # A subshell lists its parent's traps until it sets one.
  if [[ ${1--p} == -p && ! $__stockade_subshell_traps ]]; then
    __stockade_list_traps "${@:2}"
    builtin return
  fi
  if ((BASHPID != $$)) || [[ $1 == -[lpP]* ]]; then
    [[ ${1-} == -[lpP]* ]] || __stockade_subshell_traps=1
    builtin trap "$@"
    builtin return
  fi
  (($# > 1)) || builtin set -- - "$1"
  builtin local __stockade_condition __stockade_failed=0
  for __stockade_condition in "${@:2}"; do
    case ${__stockade_condition^^}:$1 in
      EXIT:- | 0:-) __stockade_on_exit= ;;
      EXIT:* | 0:*) __stockade_on_exit=$1 ;;
      # Bash would put these back as this function returns.
      ERR:- | DEBUG:- | RETURN:-) builtin trap '' "$__stockade_condition" ;;
      RETURN:?*) builtin trap "case \${FUNCNAME-} in trap | __stockade_*) ;; *) $1"$'\nesac' RETURN ;;
      *) builtin trap -- "$1" "$__stockade_condition" || __stockade_failed=$? ;;
    esac
  done
  builtin return "$__stockade_failed"
}

builtin trap '{ [[ ! $__stockade_running ]] || \builtin exit 130; } 2>/dev/null' RTMAX
builtin trap '{ __stockade_status=$? __stockade_running= __stockade_options=$SHELLOPTS; \builtin set +aeuvxET; \builtin . "$__stockade_folder/leave.sh"; } 2>/dev/null' EXIT
