"""Logs that Inspect itself writes here, with its mock models."""

import asyncio
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest

import cbai_opt as cb

# It runs apart, since Inspect changes the event loop and the logging of its process. Its last run is killed.
WRITER = """
import os, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, match, mean, scorer

def model(name, skill, fails=(), dies=None):
    def answer(messages, *_):
        number = int(messages[-1].text)
        if number == dies:
            os.kill(os.getpid(), 9)
        if number in fails:
            raise RuntimeError("no connection")
        output = ModelOutput.from_content(name, str(2 * number if number % 10 < skill else -1))
        output.usage = ModelUsage(input_tokens=1, output_tokens=skill, total_tokens=1 + skill)
        return output
    return get_model(f"mockllm/{name}", custom_outputs=answer)

@scorer(metrics={"style": [mean()]})
def graded():
    async def score(state, target):
        return Score(value={"style": "P" if state.sample_id % 2 else "C", "colour": "blue"})
    return score

def write(folder, models, first=1, **options):
    samples = [Sample(input=str(n), target=str(2 * n), id=n - first + 1) for n in range(first, first + 20)]
    task = Task(name="doubling", dataset=samples, scorer=[match(), graded()])
    eval(task, model=models, log_dir=folder, display="none", log_realtime=False, **options)

write("crashed", [model("good", 9, fails=[7])], max_samples=1)
write("whole", [model("good", 9), model("poor", 2)])
write("json", [model("good", 9), model("poor", 2, fails=[3])], log_format="json", epochs=2, fail_on_error=False)
write("other", [model("stranger", 5)], first=101, limit=3)
write("hot", [model("good", 1)], temperature=1.5, limit=3)
write("killed", [model("good", 9, dies=15)], max_samples=1, log_buffer=2)
"""
ASKED = {"arm": "arm", "item": "item", "maximize": "match"}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # From the packages that Inspect imports.


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    ended = subprocess.run([sys.executable, "-c", WRITER], cwd=folder, capture_output=True, text=True)
    assert ended.returncode == -9, ended.stderr
    return folder


def test_the_scores_are_typed_and_agree_with_inspects_own_accuracy(logs):
    from inspect_ai.log import read_eval_log

    table = cb.from_harness(logs / "whole")
    assert table.column_names[:4] == ["arm", "item", "epoch", "task"] and len(table) == 40
    assert [table[name].type for name in ("match", "graded_style", "graded_colour")] == [
        pa.bool_(),
        pa.float64(),
        pa.string(),
    ]
    for log in map(read_eval_log, (logs / "whole").glob("*.eval")):
        own = table.to_pandas().query(f"arm == {log.eval.model!r}")
        reported = [next(iter(score.metrics.values())).value for score in log.results.scores]
        assert [own["match"].mean(), own["graded_style"].mean()] == pytest.approx(reported)


def test_one_command_gives_a_decision_with_a_guardrail_too(logs, run):
    code, shown, _ = run("decide", str(logs / "whole"), "--maximize", "match")
    assert code == 0 and shown.startswith('STOP. Best arm: "mockllm/good"') and "Guarantee: proven" in shown
    limit = ["--subject-to", "total_tokens <= 5", "--total-items", "20", "--arm", "arm", "--item", "item"]
    shown = run("decide", *map(str, (logs / "whole").iterdir()), "--maximize", "match", *limit)[1]
    assert shown.startswith('STOP. Best arm: "mockllm/poor"')
    assert "'blue'" in run("decide", str(logs / "whole"), "--maximize", "graded_colour")[2]
    assert "H*" in run("solve", str(logs / "whole"), "--maximize", "match")[1]


def test_json_logs_with_epochs_and_a_failed_sample(logs, run):
    failed = cb.from_harness(logs / "json" / "*.json").to_pandas().query("match.isna()")
    assert failed[["arm", "item", "epoch"]].values.tolist() == [["mockllm/poor", 3, 1], ["mockllm/poor", 3, 2]]
    assert failed.error.str.contains("no connection").all()
    shown = run("decide", *map(str, (logs / "json").glob("*.json")), "--maximize", "match", "--epochs", "2")[1]
    assert shown.startswith('STOP. Best arm: "mockllm/good"') and "Blank samples: 2 of 40" in " ".join(shown.split())


@pytest.mark.parametrize(("folder", "status"), [("crashed", "error"), ("killed", "started")])
def test_what_an_unfinished_run_lacks_is_blank(folder, status, logs):
    table = cb.from_harness(logs / folder)
    assert len(table) == 20 and 6 <= table["match"].null_count <= 14
    poor = [path for path in (logs / "whole").iterdir() if "poor" in cb.from_harness(path)["arm"][0].as_py()]
    decision = cb.decide([logs / folder, *poor], **ASKED)
    assert decision.evidence == cb.decide([logs / folder, *poor], missing={"match": 0}, **ASKED).evidence < 5
    assert f"has not finished, and has the status {status!r}" in " ".join(str(decision).split())


def test_a_later_run_replaces_one_that_crashed_and_a_copy_counts_once(logs, tmp_path):
    copy = shutil.copytree(logs / "whole", tmp_path / "copy")
    assert cb.from_harness([logs / "crashed", logs / "whole", copy]).equals(cb.from_harness(logs / "whole"))


def test_other_settings_are_other_arms_and_other_items_are_refused(logs):
    arms = set(cb.from_harness([logs / "whole", logs / "hot"])["arm"].to_pylist())
    assert arms == {"mockllm/good (temperature=None)", "mockllm/good (temperature=1.5)", "mockllm/poor"}
    with pytest.raises(cb.InputError, match=r"The id 1 of the task 'doubling' .* not run on the same items"):
        cb.from_harness([logs / "whole", logs / "other"])


@pytest.mark.parametrize("folder", ["whole", "json"])
def test_a_damaged_log_is_named(folder, logs, tmp_path):
    path = next(path for path in (logs / folder).iterdir() if "doubling" in path.name)
    (tmp_path / path.name).write_bytes(path.read_bytes()[:3_000])
    with pytest.raises(cb.InputError, match="Inspect cannot read"):
        cb.from_harness(tmp_path)


def test_without_inspect_the_extra_is_named(logs, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    with pytest.raises(cb.CbaiError, match=r"cbai-opt\[inspect\]"):
        cb.from_harness(logs / "whole")


def test_it_reads_within_a_running_loop(logs):
    async def in_a_notebook():
        return cb.from_harness(logs / "whole")

    assert len(asyncio.run(in_a_notebook())) == 40
