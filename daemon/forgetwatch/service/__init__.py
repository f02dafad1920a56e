"""The running process: its jobs, its start, reload and stop."""
