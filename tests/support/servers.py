import contextlib
import subprocess
import sys


@contextlib.contextmanager
def cache_server(*options):
    """Run `meshwright cache serve` on loopback. Yield its process and its address."""
    command = [
        sys.executable,
        "-m",
        "meshwright",
        "cache",
        "serve",
        "--port",
        "0",
        *map(str, options),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()
