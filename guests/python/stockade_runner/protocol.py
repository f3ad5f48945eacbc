"""The constants of guests/common/abi.h."""

INTERRUPTED = -1
SETUP = 1
RUN = 2
CALL = 3
REPLY = 4
DONE = 5
DISPLAY = 18
PACK = 19
UNPACK = 20
FETCH = 23
FETCHED = 24
WARM = 37  # Only an agent sends it.

FOR_EVER = -1
MAX_MESSAGE_SIZE = 64 << 20
MAX_MESSAGE = f"{MAX_MESSAGE_SIZE >> 20} MiB"

# Takes the place of the head of a message that did not fit in the guest's memory.
TOO_LARGE = b"too large"
