"""The manual's commands that no test runs as written: why not, and the test that comes nearest."""

PIP = "tests/packaging/test_pip_install.py::test_an_install_from_git_runs_the_readme_s_example"
IMAGE = (
    "tests/packaging/test_dockerfile.py::test_the_image_serves_without_root_and_stops_in_good_order"
)

NOT_RUN = {
    ("README.md", "./make demo"): (
        "it builds the checkout",
        "tests/conformance/test_examples.py::test_orchestrating_tools",
    ),
    ("README.md", "./make test"): ("it is what runs these tests", None),
    ("cpp.md", "make"): ("it made the build under test", None),
    ("building.md", "pip install ."): ("a whole build, which needs PyPI", PIP),
    ("building.md", 'pip install ".[langchain]"'): ("the same, with a framework from PyPI", PIP),
    ("gvisor-tier.md", "sudo apt-get install runsc"): (
        "it changes the machine; tests/runtimes/gvisor.py unpacks that package",
        None,
    ),
    ("microvm-tier.md", "sudo apt-get install qemu-system-x86 lz4 e2fsprogs"): (
        "it changes the machine; `make test` installs those packages",
        None,
    ),
    (
        "microvm-tier.md",
        "STOCKADE_TEST_FIRECRACKER=/folder/with/both pytest tests/hosts/test_firecracker.py",
    ): (
        "Debian has no Firecracker",
        "tests/hosts/test_firecracker.py::test_the_tier_conforms_on_firecracker",
    ),
    ("docker-tier.md", "docker run -v /var/run/docker.sock:/var/run/docker.sock my-agent"): (
        "it names the machine's own engine, and the reader's image",
        "tests/docker/test_container_roots.py::test_the_caller_may_be_in_a_container",
    ),
    ("server.md", "make wheel && docker build -t stockade ."): ("a whole build", IMAGE),
    (
        "server.md",
        "docker run -p 127.0.0.1:8700:8700 -e STOCKADE_API_KEY"
        " -v stockade-logs:/var/lib/stockade stockade",
    ): ("it needs that image", IMAGE),
}
