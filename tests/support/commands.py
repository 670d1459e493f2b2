"""Runs the installed commands as a user does."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


def command_line(name, *arguments):
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def run(name, *arguments, status=0, **options):
    options = {"stdin": subprocess.DEVNULL, "timeout": 900} | options
    done = subprocess.run(command_line(name, *arguments), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def serving(bundle, *arguments, command=("pvpp-serve",), **options):
    """Yield a pvpp-serve process on a free port, with its `address`, and any viewer's `url`."""
    line = command_line(*command, bundle, "--listen", "127.0.0.1:0", *arguments)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            log = ""
            while not (listening := re.search(r"Listening on ([\d.:]+)", log)):
                log += (said := process.stderr.readline())
                assert said, log
            process.address, process.log = listening[1], log
            process.url = (viewer := re.search(r"The viewer is at (\S+)", log)) and viewer[1]
            yield process
        finally:
            process.kill()


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")
