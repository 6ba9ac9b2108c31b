"""Looking at the machine from outside the stack, and putting fake programs on it."""

from pathlib import Path

import psutil


def processes_of(home: Path) -> list[psutil.Process]:
    """Servers work in the home; the watchdog and initdb name it."""
    return [
        process
        for process in psutil.process_iter(["cwd", "cmdline"], ad_value="")
        if str(home) in " ".join([process.info["cwd"] or "", *(process.info["cmdline"] or ())])
    ]


def fake_program(path: Path, script: str) -> None:
    path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    path.chmod(0o755)
