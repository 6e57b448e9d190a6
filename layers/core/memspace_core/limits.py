"""Every limit on input. Past one, the answer names it; nothing is cut short in silence."""

MB = 1024 * 1024

FILE_BYTES = 250 * MB
TEXT_FILE_BYTES = 50 * MB
ZIP_EXPANDED_BYTES = 1024 * MB
ZIP_ENTRIES = 20_000

OUTPUT_BYTES = 256 * MB
OUTPUT_RECORDS = 250_000
RECORD_BYTES = 1 * MB
NESTING_DEPTH = 64
FUTURE_SECONDS = 15 * 60

METADATA_BYTES = 16 * 1024
QUERY_CHARACTERS = 10_000
TOP_K = 100
PAGE_ITEMS = 1_000
# Lambda answers with 6 MB at most, after the body has been escaped into a JSON string.
PAGE_BYTES = 5 * MB
