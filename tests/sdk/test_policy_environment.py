"""What a policy takes from the caller's environment. Nothing here makes a connection."""

import os
import threading

import pytest

import stockade

RULE = {"host": "api.example.test", "headers": {"X-Key": "${secret:LATE_KEY}"}, "max_requests": 3}


def logged_code(policy, code):
    with stockade.Sandbox(policy) as box:
        box.run(code)
        return next(event["code"] for event in box.events() if event["event"] == "run.start")


def test_a_secret_may_be_set_and_changed_at_any_time(monkeypatch):
    policy = {"network": {"rules": [RULE]}}
    with pytest.raises(stockade.PolicyError, match="LATE_KEY is missing"):
        stockade.Sandbox(policy)
    monkeypatch.setenv("LATE_KEY", "first")
    assert logged_code(policy, "# first later") == "# ***** later"
    monkeypatch.setenv("LATE_KEY", "later")
    assert logged_code(policy, "# first later") == "# first *****"


def test_each_sandbox_reads_a_secrets_file_anew(tmp_path):
    key = tmp_path / "key"
    policy = {"network": {"rules": [RULE]}, "secrets": {"LATE_KEY": {"file": key}}}
    for value, expected in (("first", "# ***** later"), ("later", "# first *****")):
        key.write_text(value + "\n")
        assert logged_code(policy, "# first later") == expected


def test_the_prompt_and_the_budgets_show_the_network(monkeypatch):
    monkeypatch.setenv("LATE_KEY", "canary")
    with stockade.Sandbox({"network": {"rules": [RULE], "max_upload": "1KiB"}}) as box:
        assert box.budgets() == {
            "network:*": {"upload": 1024},
            "network:api.example.test": {"requests": 3},
        }
        prompt = box.prompt()
    assert "api.example.test" in prompt
    assert "canary" not in prompt
    assert "no network" not in prompt


def test_a_slow_package_client_stalls_no_other_sandbox(tmp_path, monkeypatch):
    answer = tmp_path / "answer"
    os.mkfifo(answer)
    (tmp_path / "npm").write_text(f"#!/bin/sh\nexec cat '{answer}'\n")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    prompts = []

    def open_with_preset():
        with stockade.Sandbox({"network": {"allow": ["npm"]}}) as box:
            prompts.append(box.prompt())

    opener = threading.Thread(target=open_with_preset)
    opener.start()
    with answer.open("w") as pipe:  # Opens once the client is running.
        assert stockade.run("6 * 7").value == 42
        pipe.write('{"registry": "https://mirror.example.test/"}')
    opener.join()
    assert "mirror.example.test:443 (npm)" in prompts[0]
