import contextlib
import socket
import subprocess

from .project import wait_for


@contextlib.contextmanager
def redis_server(folder):
    """A real Redis on loopback, which loads `dump.rdb` from `folder` if it is there. Gives its URL."""
    folder.mkdir(exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = folder / "redis.log"
    log.write_text("")
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", folder, "--save", "", "--logfile", log]
    with subprocess.Popen(["redis-server", *options]) as process:
        try:
            wait_for(lambda: "Ready to accept connections" in log.read_text(), what="Redis to start")
            yield f"redis://127.0.0.1:{port}"
        finally:
            process.kill()
