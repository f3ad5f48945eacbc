. ./runner.sh; while __stockade_wait "$?"; do \builtin eval "$__stockade_state"; __stockade_begin && \builtin :; \builtin eval "$__stockade_code" <&240 >&241 2>&242 && \builtin :; done
# The lasting shell. All of it stands on the first line, because eval numbers the code's lines from
# its own, and outside any function, so that `declare` makes globals. `&& :` keeps a status without
# setting off `set -e` or an ERR trap; through `builtin`, both still apply inside the code.
