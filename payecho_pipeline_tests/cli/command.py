"""The real `payecho` command, in a process of its own."""

import json
import os
import subprocess
import sys

from payecho_pipeline import stack


def environment(settings):
    return os.environ | stack.environment(settings) | {"PAYECHO_MODEL": settings.model}


def payecho(settings, *arguments, stdin="", status=0):
    command = [sys.executable, "-m", "payecho_pipeline", *map(str, arguments)]
    done = subprocess.run(command, env=environment(settings), input=stdin, capture_output=True, text=True, timeout=600)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done


def as_json(settings, *arguments):
    return json.loads(payecho(settings, *arguments, "--format", "json").stdout)
