"""The lasting shell: what a run keeps, how it ends, and what it reports."""

import datetime
import decimal

import pytest

pytestmark = pytest.mark.tiers("linux", reason="needs a shell")

STATE = """
mkdir -p 'a b' && cd 'a b'
text=$'it\\'s\\ntwo lines'; list=(1 '2 3'); declare -A map=([k]=v); declare -i sum=1+1
export SHARED=yes; unset HOME; readonly fixed=1; declare -n other=sum
shopt -s extglob nullglob; set -o pipefail; umask 077
greet() { case $1 in +([a-z])) echo "hi $1" ;; esac; }; export -f greet
trap 'echo caught' USR1
"""
SHOW_STATE = """
pwd; declare -p text list map sum SHARED fixed other; echo "${HOME-unset} $OLDPWD"
shopt -p; set +o; umask; bash -O extglob -c 'greet you'; kill -USR1 $$
"""


@pytest.fixture
def sh(box):
    return lambda code, **options: box.run(code, "shell", **options)


def test_output_and_exit_code(sh, tier):
    result = sh("echo out; echo err >&2; pwd")
    assert (result.status, result.exit_code, result.value) == ("ok", 0, None)
    assert (result.stdout, result.stderr, result.tier) == ("out\n/workspace\n", "err\n", tier)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (":", "ok"),
        ("exit", "ok"),
        ("exit 3", "error"),
        ("trap 'echo bye' EXIT; exit 1", "error"),
        (": ${missing:?}", "error"),
        ("f() { local text=inner sum=9; g; }; g() { local list; exit 4; }; f", "error"),
        ("{ exit 5; } >/dev/null 2>&1 </dev/null", "error"),
        ("kill $$", "error"),
        ("trap 'kill 0' EXIT; sleep 60 &", "error"),
        ("f() { f; }; f", "error"),
        ("break", "ok"),
        ("if then", "error"),
        ("sleep 60", "timeout"),
        ("while :; do :; done", "timeout"),
    ],
)
def test_state_lasts_however_a_run_ends(sh, ending, status):
    assert sh(STATE).ok
    before = sh(SHOW_STATE)
    assert before.stdout.endswith("hi you\ncaught\n"), str(before)
    ended = sh(ending, timeout=0.3 if status == "timeout" else None)
    assert (ended.status, ended.state_lost) == (status, False), str(ended)
    after = sh(SHOW_STATE)
    expected = before.stdout
    if "local" in ending:  # Nothing says whether it was one of the locals.
        expected = expected.replace("declare -r fixed", "declare -- fixed")
    assert (after.stdout, after.stderr, after.state_lost) == (expected, "", False)


def test_exit_ends_the_run_at_once(sh):
    result = sh("echo a; exit 3; echo b")
    assert (result.status, result.exit_code, result.stdout) == ("error", 3, "a\n")
    assert sh("echo $?").stdout == "3\n"


def test_set_e_ends_the_run_and_stays_set(sh):
    result = sh("set -euo pipefail; n=1; f() { local n=2; (exit 7) | cat; echo no; }; f; echo no")
    assert (result.exit_code, result.stdout, result.stderr) == (7, "", "")
    result = sh("echo $n; false; echo no")
    assert (result.exit_code, result.stdout, result.state_lost) == (1, "1\n", False)
    assert sh("false || true; set +e; false; echo on").stdout == "on\n"


def test_a_function_with_a_read_only_local_can_exit_twice(sh):
    assert sh("f() { local -r code=$1; exit $code; }; f 3").exit_code == 3
    result = sh("f 4")
    assert (result.exit_code, result.stderr) == (4, "")


@pytest.mark.parametrize(
    ("ending", "code"), [(":", 0), ("false", 1), ("exit 3", 3), ("set -e; (exit 4); :", 4)]
)
def test_an_exit_trap_runs_once_as_its_run_ends(sh, ending, code):
    result = sh(f"kept=1; trap 'echo bye $?' EXIT; {ending}")
    assert (result.exit_code, result.stdout) == (code, f"bye {code}\n")
    assert sh("echo $kept; exit").stdout == "1\n"


@pytest.mark.parametrize("ending", [":", "exit 1"])
def test_an_exit_trap_may_exit(sh, ending):
    assert sh(f"kept=1; trap 'exit 9' EXIT; {ending}").exit_code == 9
    assert sh("echo $kept").stdout == "1\n"


def test_other_traps_work_as_in_a_script(sh):
    assert sh("trap 'echo failed $LINENO' ERR\nfalse").stdout == "failed 2\n"
    assert sh("trap - ERR; false").stdout == ""
    assert sh("trap 'echo no' EXIT; trap - EXIT").stdout == ""
    assert sh("(trap 'echo inner' EXIT; :); echo outer").stdout == "inner\nouter\n"
    assert sh("f() { trap 'echo left' RETURN; echo in; }; f").stdout == "in\nleft\n"


@pytest.mark.parametrize("listing", ["trap", "trap -p", "trap -p EXIT", "trap -p -- EXIT"])
def test_traps_can_be_saved_and_put_back(sh, listing):
    assert sh(f"set -u +B; kept=1; {listing}").stdout == ""
    code = f"""trap "echo 'first'" EXIT; old=$({listing}); trap 'echo no' EXIT; eval "$old" """
    assert sh(code).stdout == "first\n"
    assert sh(f"(trap : EXIT; {listing}); exit").stdout == "trap -- ':' EXIT\n"
    assert sh("trap : INT; trap -p INT; echo $kept").stdout == "trap -- ':' SIGINT\n1\n"


def test_a_trap_is_set_whatever_names_are_read_only(sh):
    code = "set -e; readonly action='echo no' status=1 condition=2; trap 'echo bye' EXIT; echo hi"
    assert sh(code).stdout == "hi\nbye\n"


def test_a_failure_names_its_line_and_cause(sh):
    result = sh("```bash\ntrue\nno_such_command\n```")
    assert (result.status, result.exit_code) == ("error", 127)
    assert "line 3: no_such_command: command not found" in result.error.message


@pytest.mark.parametrize("code", ["true\nif true; fi", "true\necho 'open", "true\necho $(if; fi)"])
def test_a_syntax_error_is_one(sh, code):
    result = sh(code)
    assert (result.status, result.error.type) == ("error", "SyntaxError"), str(result)
    assert result.error.message.startswith("line 2: ")


def test_code_with_a_nul_is_refused(sh):
    result = sh("echo a\0b")
    assert (result.status, result.stdout) == ("error", "")
    assert "NUL" in result.error.message


def test_the_habits_of_scripts_work(sh):
    code = """#!/usr/bin/env bash
set -eu
cd "$(dirname "$0")"
main() { cat <(echo "$PWD $#") - <<END >/dev/stdout
é
END
}
exec 3>log; echo written >&3; exec 3>&-
if [[ "${BASH_SOURCE[0]}" == "$0" ]]; then main "$@"; fi
cat log; yes | head -n 1
"""
    assert sh(code).stdout == "/workspace 0\né\nwritten\ny\n"


def test_redirecting_the_standard_streams_lasts_one_run(sh):
    assert sh("exec >log 2>&1 </dev/null; echo hidden").stdout == ""
    assert sh("cat log -", stdin="given").stdout == "hidden\ngiven"


def test_tracing_shows_the_code_alone(sh):
    assert sh("set -x; : a").stderr == "++ : a\n"
    assert sh(": b; exit").stderr == "++ : b\n++ exit\n"
    assert sh(": c", inputs={"name": 1}).stderr == "++ : c\n"


def test_odd_settings_do_not_break_the_next_run(sh):
    assert sh("IFS=x TMOUT=1 PATH=; read() { :; }; printf() { :; }; set -aCfu +B; kept=1; exit").ok
    assert sh("echo $kept; /bin/true #" + "x" * 200_000).stdout == "1\n"
    assert sh("/bin/true #" + "x" * 200_000).ok


def test_stdin_belongs_to_one_run(sh):
    assert sh('read -r line; echo "$line"', stdin="one\ntwo\n").stdout == "one\n"
    assert sh("cat").stdout == ""
    data = bytes(range(256)) * 2000
    assert sh("cat", stdin=data).stdout_bytes == data


def test_inputs_become_variables(sh):
    inputs = {
        "text": "it's $(not run)\n\n",
        "big": 10**30,
        "flag": True,
        "nothing": None,
        "rows": [{"a": 1.5}],
        "raw": b"\xff",
        "price": decimal.Decimal("1.10"),
        "day": datetime.date(2026, 1, 2),
    }
    assert sh("declare -i text").ok
    result = sh("printf '%s|' " + " ".join(f'"${name}"' for name in inputs), inputs=inputs)
    assert result.stdout_bytes == (
        b'it\'s $(not run)\n\n|%d|true||[{"a":1.5}]|\xff|1.10|2026-01-02|' % 10**30
    )


@pytest.mark.parametrize(
    ("inputs", "reason"), [({"a-b": 1}, "a-b"), ({"a": "\0"}, "NUL"), ({"UID": 1}, "read-only")]
)
def test_an_input_that_cannot_be_a_variable_stops_the_run(sh, inputs, reason):
    result = sh("echo ran", inputs=inputs)
    assert (result.status, result.stdout) == ("error", "")
    assert reason in result.error.message


def test_a_background_job_outlives_its_run(sh):
    assert sh('mkfifo ask; { read -r word <ask; echo "got $word"; } &').stdout == ""
    assert sh("echo this >ask; wait %1").stdout == "got this\n"


@pytest.mark.parametrize(
    "code",
    [
        "sleep 60",
        "x=$(sleep 60 &)",
        "trap '' INT TERM; while :; do sleep 60; done",
        "f() { while :; do (trap '' INT; sleep 60); done; }; f",
        "setsid sleep 60 & (sleep 60 &); wait",
        "mkfifo never; read -r line <never",
        "mkfifo never; read -r line <>never",
        "for i in {1..40}; do while :; do :; done & done; wait",
        "yes",
    ],
)
def test_a_timeout_ends_its_own_processes_and_keeps_the_rest(sh, code, slowdown, request):
    if slowdown > 1 and "{1..40}" in code:
        request.applymarker(pytest.mark.xfail(reason="emulated, 40 busy jobs outlast the grace"))
    count = "set -- /proc/[0-9]*; echo $#"
    assert sh("kept=1; sleep 60 & job=$!").ok
    before = sh(count).stdout
    result = sh(f"echo begun; {code}", timeout=0.3)
    assert (result.status, result.state_lost) == ("timeout", False)
    assert result.stdout.startswith("begun\n")
    assert sh("kill -0 $job && echo $kept").stdout == "1\n"
    assert sh(f"until [[ $({count}) -le {int(before) + 1} ]]; do :; done", timeout=5).ok


def test_exec_replaces_the_shell_and_says_so(sh):
    result = sh("kept=1; exec echo last")
    assert (result.status, result.stdout, result.state_lost) == ("ok", "last\n", True)
    assert sh("echo ${kept-gone}").stdout == "gone\n"


def test_the_result_lists_the_files_that_the_run_changed(box, sh):
    box.files.write("given", b"1")
    box.files.write("same", b"1")
    result = sh("mkdir d; echo >d/new; printf 2 >given; cat same; : >brief; rm brief; : >/tmp/t")
    assert sorted(result.files) == ["/tmp/t", "/workspace/d/new", "/workspace/given"]
    assert list(sh("mv d e; rm same").files) == ["/workspace/e/new"]
    assert not sh(":").files
    logged = {(event["action"], event["path"]) for event in box.events() if "action" in event}
    assert {("mkdir", "/workspace/e"), ("remove", "/workspace/same")} <= logged


def test_a_full_disk_is_a_limit(make_box):
    box = make_box({"limits": {"disk": "1MiB"}})
    assert box.run("head -c 500000 /dev/zero >small", "shell").ok
    result = box.run("head -c 2000000 /dev/zero >large", "shell")
    assert result.status == "limit"
    assert "limits.disk" in result.error.message


def test_without_bash_the_error_says_so(make_box):
    box = make_box({"environment": {"variables": {"PATH": "/nowhere"}}})
    result = box.run("true", "shell")
    assert result.status == "error"
    assert "needs bash" in result.error.message


def test_a_fork_bomb_is_a_limit_and_is_cleared_away(make_box, slowdown):
    box = make_box({"limits": {"processes": 16}})
    code = "bomb() { (($1 < 7)) && { bomb $(($1 + 1)) & bomb $(($1 + 1)); }; sleep 60; }; bomb 0"
    assert box.run(":", "shell").ok
    result = box.run(code, "shell", timeout=slowdown)
    assert result.status == "limit"
    assert "limits.processes" in result.error.message
    assert box.run("ls | cat", "shell", timeout=10).ok


def test_the_usual_descriptor_for_locks_is_free(box):
    assert box.run("exec 200>/tmp/lock; flock -n 200", "shell").ok
    assert box.run("cat", "shell", stdin="hello").stdout == "hello"
