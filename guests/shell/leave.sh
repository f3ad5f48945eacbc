# Read as the shell exits. It reports a script that gives the next shell this one's state.

# A child that is killed before it has reset its traps comes here too.
((BASHPID == $$)) || builtin return
FUNCNEST=
__stockade_in_function=${FUNCNAME[2]+yes}
[[ ${FUNCNAME[1]-} != __stockade_run_exit_trap ]] || __stockade_in_function=

# After `exit` in a function, its locals hide the globals. Each `unset` from here takes away one
# layer, and the script repeats them in that order, so the outermost stays. A read-only one cannot
# be taken away and may be a local, so it comes back writable.
__stockade_save_layers() {
  while builtin declare -p "$1" >/dev/null; do
    builtin printf '__stockade_forget %s\n' "$1"
    if [[ ! -R $1 && ${!1@a} == *r* && ${!1@a} != *[aA]* ]]; then
      builtin printf '%s=%q\n' "$1" "${!1}"
      builtin return
    fi
    builtin declare -p "$1"
    if [[ -R $1 ]]; then builtin unset -n "$1"; else builtin unset -v "$1"; fi || builtin return
  done
}

__stockade_save_variables() {
  for __stockade_name; do
    case $__stockade_name in
      __stockade_* | _ | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | DIRSTACK) ;;
      EPOCHREALTIME | EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | LINENO | PIPESTATUS) ;;
      FUNCNEST | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SRANDOM | UID) ;;
      *)
        if [[ $__stockade_in_function ]]; then
          __stockade_save_layers "$__stockade_name"
        else
          builtin declare -p "$__stockade_name"
        fi
        ;;
    esac
  done
}

# For the next shell, which gets it with the other functions.
__stockade_forget_exported() {
  builtin eval builtin set -- '"${!'{{A..Z},_,{a..z}}'@}"'
  for __stockade_name; do
    [[ $__stockade_name == PWD || ${!__stockade_name@a} != *x* ]] ||
      builtin unset -v "$__stockade_name"
  done
}

__stockade_save() {
  builtin printf 'Sbuiltin cd -- %q\n' "${PWD-/workspace}"
  builtin printf 'builtin shopt -s extglob\n'
  builtin declare -f
  # The new shell's environment must not bring back what was unset.
  builtin printf '__stockade_forget_exported\n'
  builtin trap - EXIT
  builtin trap -p
  builtin umask -p
  builtin alias -p
  builtin shopt -p
  builtin shopt -u nocasematch
  builtin set -B
  builtin eval __stockade_save_variables '"${!'{{A..Z},_,{a..z}}'@}"'
  IFS=' '
  builtin printf 'builtin set -o %s\n' ${__stockade_options//:/ }
  builtin printf '\0'
} >&243 2>/dev/null

if [[ $__stockade_on_exit ]]; then
  # The code's trap may exit, or end its own process group.
  exit() {
    builtin set -- "${1-$?}"
    ((BASHPID != $$)) || { builtin unset -f exit && builtin trap - TERM && __stockade_save; }
    builtin exit "$1"
  }
  builtin trap : TERM
  __stockade_run_exit_trap "$__stockade_status"
  builtin unset -f exit
  builtin trap - TERM
fi
__stockade_save
