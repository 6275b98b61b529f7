"""Data sets, fitting and evaluation. Installs as `ipcqa_train`."""
