"""`python -m ipcqa_core` is `ipcqa`."""

from ipcqa_core.cli import main

main()
