"""Runs in a guest, before E2B's code: gives the one interpreter another context's variables."""


def _enter_context() -> None:
    import os
    import sys

    def enter(folder: str) -> None:
        os.chdir(folder if os.path.isdir(folder) else "/workspace")

    names = vars(sys.modules["__main__"])
    del names["_enter_context"]
    wanted = names.pop("_wanted_context")
    state = vars(sys).setdefault(
        "_contexts", {"given": set(names), "slot": wanted["slot"], "saved": {}, "covered": {}}
    )

    if wanted["slot"] != state["slot"]:
        try:
            here = os.getcwd()
        except OSError:  # It has been removed.
            here = "/workspace"
        own = {name: names.pop(name) for name in set(names) - state["given"]}
        state["saved"][state["slot"]] = own, here
        state["slot"] = wanted["slot"]
        variables, folder = state["saved"].pop(wanted["slot"], ({}, wanted["folder"]))
        names.update(variables)
        enter(folder)
    elif not state.get("entered"):
        enter(wanted["folder"])
    state["entered"] = True
    state["saved"] = {slot: kept for slot, kept in state["saved"].items() if slot in wanted["live"]}

    for name, value in state["covered"].items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    state["covered"] = {name: os.environ.get(name) for name in wanted["variables"]}
    os.environ.update(wanted["variables"])


_enter_context()
