"""The largest input that is read. Anything larger is refused before memory is spent on it."""

MAX_OBJECTS = 20_000  # in one message or at one instant of a table
MAX_PIXELS = 8192 * 8192  # in one image
MAX_TABLE_BYTES = 4 << 30  # the whole of NGSIM in one file has 1.5 GB
MAX_RECORD_BYTES = 1 << 30  # one message or one chunk of a bag, decompressed
MAX_FRAMES_OF_REFERENCE = 10_000  # in a tf tree
