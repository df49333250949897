"""The progress display, on a clock of the tests' own."""

import io
import sys
import threading
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

from cbai_opt import _progress
from cbai_opt._parallel import counting, map_each


class Stream(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.is_terminal, self.written = is_terminal, threading.Semaphore(0)

    def isatty(self):
        return self.is_terminal

    def flush(self):
        self.written.release()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(_progress._Line, "written_at", -1e9)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    return clock


def run_jobs(clock, jobs, seconds_each):
    def job(_):
        clock.now += seconds_each

    map_each(job, range(jobs), 1, "Working")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_short_work_shows_nothing(is_terminal, clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(is_terminal))
    run_jobs(clock, 9, 0.1)
    assert stream.getvalue() == ""


def test_a_file_gets_a_line_now_and_then(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(False))
    run_jobs(clock, 10, 4.0)
    assert stream.getvalue() == "Working: 4 of 10\nWorking: 8 of 10\n"


def test_a_terminal_has_one_line_which_is_erased(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(True))
    with counting("Both", 2):
        run_jobs(clock, 1, 1.0)
        run_jobs(clock, 1, 1.0)
    assert stream.getvalue() == "\rBoth: 1 of 2\rBoth: 2 of 2\r" + " " * 12 + "\r"


@pytest.mark.parametrize("is_terminal", [False, True])
def test_work_that_blocks_still_shows_its_seconds(is_terminal, clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(is_terminal))
    threads = threading.enumerate()
    with pytest.raises(KeyboardInterrupt), _progress.ticking("Compiling."):
        clock.now = 20.0
        assert stream.written.acquire(timeout=60) and stream.written.acquire(timeout=60)
        raise KeyboardInterrupt
    assert [line for line in stream.getvalue().splitlines() if line.strip()] == ["Compiling. 0 s", "Compiling. 20 s"]
    assert set(threading.enumerate()) <= set(threads)


def test_there_may_be_no_standard_error(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    with _progress.ticking("Compiling."):
        run_jobs(clock, 3, 20.0)


def test_a_notebook_shows_the_line_and_keeps_nothing_of_it():
    code = "from cbai_opt._progress import Progress\nwith Progress(lambda: 'Working', at_once=True) as p: p.update()"
    client, shown = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])), []
    process_message = client.process_message

    def watched(message, *place):
        shown.append(message["content"].get("data"))
        return process_message(message, *place)

    client.process_message = watched
    (cell,) = client.execute().cells
    assert {"text/plain": "Working"} in shown
    assert [output.get("data") for output in cell.outputs] == [{}]
