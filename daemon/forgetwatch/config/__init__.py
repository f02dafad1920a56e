"""The config file. `file` is light enough for every command; the rest needs pydantic."""
