"""`stockade doctor`. Hosts that lack something are made inside namespaces of the tests' own."""

import pytest

pytestmark = pytest.mark.tiers("process", reason="it needs the default tiers")


def problems(tier):
    return {problem["about"]: problem["message"] for problem in tier["problems"]}


def forbidding(kind, then="true"):
    """A prefix. Inside a new user namespace, this setting is that namespace's own."""
    setup = f'echo 0 > /proc/sys/user/max_{kind}_namespaces; {then}; exec "$@"'
    return ["unshare", "-Urm", "sh", "-ec", setup, "-"]


def test_it_runs_every_tier_and_names_the_controls_that_the_log_does(caller):
    tiers = caller.doctor()
    assert tiers["wasm"]["languages"] == ["python", "javascript"]
    assert tiers["process"]["languages"] == ["python", "javascript", "shell"]
    controls = tiers["process"]["controls"]
    assert [name for name in controls if not name.endswith("packet_filter")] == caller.controls()
    assert {"namespaces", "read_only_root", "seccomp"} <= set(controls)
    for key in ("memory", "cpus"):
        assert (f"limits.{key}" in problems(tiers["process"])) == (f"approximate_{key}" in controls)


def test_the_text_explains_each_control(caller):
    done = caller.stockade("doctor")
    assert done.returncode == 0
    assert "process: runs python, javascript, shell\n" in done.stdout
    assert "docker: unavailable\n  ! start: " in done.stdout
    assert caller.stockade("doctor", "--tier", "docker").returncode == 1
    explained = {words[0] for words in map(str.split, done.stdout.splitlines()) if len(words) > 2}
    assert explained >= set(caller.controls())


def test_where_user_namespaces_are_forbidden_it_names_the_setting(caller):
    prefix = forbidding("user")
    tiers = caller.doctor(prefix)
    assert tiers["wasm"]["available"]
    assert not tiers["process"]["available"]
    assert "sysctl -w user.max_user_namespaces=" in problems(tiers["process"])["start"]

    # Light code still runs, and a shell is refused with the same advice.
    both = caller.policy(tiers=["wasm", "process"])
    assert caller.value("1", both, prefix=prefix) == 1
    pool = "import concurrent.futures as f; f.ThreadPoolExecutor().submit(int, '2').result()"
    assert caller.value(pool, both, prefix=prefix) == 2
    assert caller.value("require('os').EOL", both, language="javascript", prefix=prefix) == "\n"
    refused = caller.run("true", both, "shell", prefix=prefix)
    assert "user.max_user_namespaces" in refused["error"]["message"]


def test_where_apparmor_restricts_them_it_gives_a_profile(caller):
    # The refusal is real, but its cause is staged: the settings are made to read as Ubuntu's.
    ubuntu = (
        "mount -t tmpfs none /proc/sys; mkdir /proc/sys/kernel; "
        "echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    )
    message = problems(caller.doctor(forbidding("user", ubuntu))["process"])["start"]
    jail = caller.executable.resolve().parents[1] / "lib/stockade/stockade-jail"
    assert f'"{jail}" flags=(unconfined) {{ userns, }}' in message


def test_without_cgroups_it_says_what_is_approximated(caller):
    tier = caller.doctor(caller.unshared("mount -t tmpfs -o ro none /sys/fs/cgroup"))["process"]
    assert tier["available"]
    assert {"approximate_memory", "approximate_cpus"} <= set(tier["controls"])
    assert "systemd-run" in problems(tier)["limits.memory"]
    assert "limits.processes" not in problems(tier)


def test_where_proc_is_partly_covered_sandboxes_run_without_one(caller):
    tier = caller.doctor(caller.unshared("mount --bind /dev/null /proc/version"))["process"]
    assert tier["languages"] == ["python", "javascript", "shell"]
    assert "empty_proc" in tier["controls"]
    assert "systempaths=unconfined" in problems(tier)["private_proc"]
