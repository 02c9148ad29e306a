"""Runs the released binary, as a command and as a service on loopback."""

import contextlib
import json
import os
import pathlib
import select
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request

BINARY, FIXTURES = (pathlib.Path(argument).resolve() for argument in sys.argv[1:])
REPOSITORY = pathlib.Path(__file__).resolve().parents[4]
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# A backtrace would put the paths of the machine into logs.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("RUST_", "SPVTRIP_"))}


def run(folder, *arguments, check=True):
    ran = subprocess.run(
        [BINARY, *map(str, arguments)], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    assert not check or ran.returncode == 0, (arguments, ran.stdout, ran.stderr)
    return ran


def sleep(seconds):
    """`time.sleep` fails under faketime."""
    select.select([], [], [], seconds)


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        sleep(0.1)
    raise TimeoutError


def save(name, entries):
    """Writes a JSON object with one entry on each line."""
    compact = lambda value: json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    lines = ",\n".join(f"{compact(key)}: {compact(value)}" for key, value in entries.items())
    (FIXTURES / name).parent.mkdir(exist_ok=True)
    (FIXTURES / name).write_text(f"{{\n{lines}\n}}\n")


@contextlib.contextmanager
def scratch(*fixtures):
    """A new folder, with copies of these fixtures."""
    with tempfile.TemporaryDirectory() as folder:
        for name in fixtures:
            copy = shutil.copytree if (FIXTURES / name).is_dir() else shutil.copy
            copy(FIXTURES / name, pathlib.Path(folder, name))
        yield pathlib.Path(folder)


class Service:
    def __init__(self, folder, *options, jobs=0, token=None):
        command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--jobs", str(jobs), *options]
        self.process = subprocess.Popen(
            command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {token}"} if token else {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait() == 0

    def fetch(self, path, body=None):
        try:
            return HTTP.open(urllib.request.Request(self.url + path, body, self.headers)).read()
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{path}: {error.read().decode()}") from None

    def get(self, route):
        return json.loads(self.fetch("/api/v1" + route))

    def post(self, route, body=None):
        return json.loads(self.fetch("/api/v1" + route, json.dumps(body).encode()))

    def finish_tasks(self):
        wait_until(lambda: not self.get("/tasks")["queued"])
