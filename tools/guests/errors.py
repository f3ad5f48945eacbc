"""The failure that the build reports without a traceback."""


class BuildError(Exception):
    """Something that the build needs is missing or wrong. The message names the fix."""
