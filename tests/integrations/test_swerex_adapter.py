import pytest
from swerex import exceptions as errors
from swerex.runtime import abstract as rex

from stockade.integrations.swerex import StockadeDeployment

pytestmark = pytest.mark.anyio


@pytest.fixture
async def runtime(bank):
    deployment = StockadeDeployment(bank.policy, tools=[bank.pay])
    await deployment.start()
    await deployment.runtime.create_session(rex.CreateBashSessionRequest())
    yield deployment.runtime
    await deployment.stop()


async def say(runtime, command, **options):
    return (await runtime.run_in_session(rex.BashAction(command=command, **options))).output


async def test_an_agent_recovers_from_a_denial(runtime, bank):
    seen = []
    while (command := bank.next_command(seen)) and len(seen) < 3:
        seen.append(await say(runtime, command, check="silent"))
    bank.check(runtime.sandbox.events())


async def test_a_deployment_starts_and_stops():
    deployment = StockadeDeployment()
    for _ in range(2):
        with pytest.raises(errors.DeploymentNotStartedError):
            await deployment.is_alive()
        await deployment.start()
        runtime = deployment.runtime
        assert await deployment.is_alive()
        await deployment.stop()
        assert not await runtime.is_alive()


async def test_a_session_keeps_its_state_until_it_is_closed(runtime):
    await say(runtime, "cd /tmp\nword=kept")
    assert await say(runtime, "echo $word; pwd >&2; echo end") == "kept\n/tmp\nend\n"
    with pytest.raises(errors.SessionExistsError):
        await runtime.create_session(rex.CreateBashSessionRequest(session="second"))
    await runtime.close_session(rex.CloseBashSessionRequest())
    with pytest.raises(errors.SessionDoesNotExistError):
        await say(runtime, "true")
    await runtime.write_file(rex.WriteFileRequest(path="a b/rc", content="echo hi; other=new"))
    request = rex.CreateBashSessionRequest(startup_source=["a b/rc"])
    assert (await runtime.create_session(request)).output == "hi\n"
    assert await say(runtime, "echo $word$other") == "new\n"


@pytest.mark.parametrize(
    ("command", "options", "error"),
    [
        ("false", {"error_msg": "Oh no"}, errors.NonZeroExitCodeError),
        ("if then", {}, errors.BashIncorrectSyntaxError),
        ("sleep 60", {"timeout": 0.5}, errors.CommandTimeoutError),
        ("gdb", {"is_interactive_command": True}, errors.SwerexException),
    ],
)
async def test_failures_raise_its_own_errors_and_the_session_goes_on(
    runtime, command, options, error
):
    with pytest.raises(error, match=options.get("error_msg")):
        await say(runtime, command, **options)
    await runtime.run_in_session(rex.BashInterruptAction())
    assert await say(runtime, "echo ok") == "ok\n"


async def test_commands_and_files(runtime, tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"caf\xe9\r\n")
    await runtime.upload(rex.UploadRequest(source_path=str(tmp_path), target_path="/tmp/up"))
    request = rex.ReadFileRequest(path="/tmp/up/notes.txt", encoding="latin-1")
    assert (await runtime.read_file(request)).content == "café\n"
    command = rex.Command(
        command="ls; echo $V >&2; exit 2", shell=True, cwd="/tmp/up", env={"V": "$v"}
    )
    assert await runtime.execute(command) == rex.CommandResponse(
        stdout="notes.txt\n", stderr="$v\n", exit_code=2
    )
    with pytest.raises(errors.NonZeroExitCodeError):
        await runtime.execute(rex.Command(command=["false"], check=True))
