import contextlib

import pytest
from docker_support import User

from tests.runtimes import docker, podman


@pytest.fixture(scope="session")
def engines():
    """Starts each kind at its first use."""
    with contextlib.ExitStack() as stack:
        started = {}

        def engine(kind):
            if kind == "podman" and not podman.install():
                pytest.skip("Podman comes from conda-forge, and there is no micromamba")
            if kind not in started:
                starting = podman.start(podman.install()) if kind == "podman" else docker.start()
                started[kind] = stack.enter_context(starting)
            return started[kind]

        yield engine


@pytest.fixture
def user(tier, engines, executable, tmp_path):
    made = User(executable, engines("docker"), tmp_path)
    yield made
    made.await_nothing_left()


@pytest.fixture(params=["runc", "runsc", pytest.param("podman", marks=pytest.mark.slow)])
def any_user(request, tier, engines, executable, tmp_path):
    """Runs a test on Docker with each runtime, and on Podman."""
    engine = engines("podman" if request.param == "podman" else "docker")
    made = User(executable, engine, tmp_path, "runsc" if request.param == "runsc" else "")
    yield made
    made.await_nothing_left()


@pytest.fixture
def lone_user(tier, executable, tmp_path):
    """Makes a user with a new engine, which the test may break."""
    with contextlib.ExitStack() as stack:
        yield lambda prepare="", **settings: User(
            executable, stack.enter_context(docker.start(prepare, **settings)), tmp_path
        )
