"""The formats that banks write. Each module has a `read` that takes the text of one file."""
