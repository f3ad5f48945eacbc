"""With no other process or thread, there is nothing to watch over."""


def refusal() -> str:
    return ""


def exit_if_child(failure: BaseException | None) -> None:
    pass


def end_run(interrupted: bool) -> None:
    pass


def warm_up() -> bytes:
    return b""
