"""Limits, far above real use, past which a file is refused. docs/files.md lists them."""

MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_COLUMNS = 2_000
MAX_NESTING = 20
MAX_LABEL_CHARACTERS = 1_000
MAX_OPTIONS = 1_000
# These two formats cannot be streamed.
MAX_JSON_CHARACTERS = 100_000_000
MAX_WORKBOOK_BYTES = 500_000_000
# The encoding is told from this much: enough for most whole files, and what a pipe holds.
FILE_SAMPLE_BYTES = 1 << 24
PIPE_SAMPLE_BYTES = 1 << 16
# Rows that are looked at to tell a file's shape: JSON keys, a tool's questions, 0/1 columns.
SAMPLE_ROWS = 100
# The header is looked for in this many rows, not counting empty ones.
HEADER_SEARCH_ROWS = 20
