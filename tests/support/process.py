"""A running program whose output is kept, and on which a sanitizer's report is a failure."""

import csv
import io
import json
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support import wait_until

SANITIZER_ENVIRONMENT = {
    "ASAN_OPTIONS": "exitcode=86",
    "UBSAN_OPTIONS": "exitcode=86:print_stacktrace=1",
    "TSAN_OPTIONS": "exitcode=86:atexit_sleep_ms=0",
    "G_SLICE": "always-malloc",  # GLib's own allocator hides leaks and looks like a race
}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: |GLib-CRITICAL")

ExitCodes = int | tuple[int, ...] | None  # None accepts any


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    @property
    def csv_rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.stdout, newline="")))


class Process:
    """Output goes to files, so a test can read it at any time and the program never blocks on it."""

    def __init__(self, command: list[str], folder: Path, env: dict[str, str], stdin: Any = None) -> None:
        self.command = command
        self._output = tempfile.TemporaryDirectory(prefix="tagsync-output-")
        with self._path("stdout").open("wb") as out, self._path("stderr").open("wb") as err:
            self.popen = subprocess.Popen(
                command, cwd=folder, env=env, stdin=stdin or subprocess.DEVNULL, stdout=out, stderr=err
            )
        self.pid = self.popen.pid

    def _path(self, stream: str) -> Path:
        return Path(self._output.name) / stream

    @property
    def stdout(self) -> str:
        return self._path("stdout").read_bytes().decode(errors="surrogateescape")

    @property
    def stderr(self) -> str:
        return self._path("stderr").read_bytes().decode(errors="surrogateescape")

    @property
    def is_running(self) -> bool:
        return self.popen.poll() is None

    def wait_for_output(self, pattern: str, timeout: float = 60) -> re.Match[str]:
        """Waits for the regular expression to show on stdout or stderr."""

        def find() -> re.Match[str] | None:
            was_running = self.is_running
            match = re.search(pattern, self.stdout + self.stderr)
            assert match or was_running, f"{self.command} ended without {pattern!r}:\n{self.stderr}"
            return match

        return wait_until(find, repr(pattern), timeout)

    def wait(self, code: ExitCodes = 0, timeout: float = 120, stdin: bytes | None = None) -> Result:
        try:
            self.popen.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise TimeoutError(f"{self.command} ran for {timeout} s:\n{self.stderr[-4000:]}") from None
        result = Result(self.popen.returncode, self.stdout, self.stderr)
        assert not SANITIZER_REPORT.search(result.stderr), f"{self.command}:\n{result.stderr}"
        assert code is None or result.code in (code if isinstance(code, tuple) else (code,)), (
            f"{self.command} exited with {result.code}, not {code}:\n"
            f"{result.stderr[-4000:]}\n{result.stdout[-1000:]}"
        )
        return result

    def stop(self, code: ExitCodes = 0, how: int = signal.SIGTERM) -> Result:
        self.popen.send_signal(how)
        return self.wait(code)

    def kill(self) -> Result:
        return self.stop(None, signal.SIGKILL)

    def close(self) -> None:
        try:
            if self.popen.returncode is None:
                self.kill()
        finally:
            self._output.cleanup()
