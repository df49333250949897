"""The logs of lm-evaluation-harness. tests/write_lm_eval_logs.py had the harness itself write the stored ones."""

import json
import shutil

import pyarrow as pa
import pytest
from helpers import ROOT

import cbai_opt as cb

FLEXIBLE = "exact_match,flexible"


@pytest.fixture
def logs(tmp_path):
    return shutil.copytree(ROOT / "tests" / "stored" / "lm-eval", tmp_path / "results")


def one(logs, pattern):
    (path,) = logs.glob(pattern)
    return path


def rewrite(path, change):
    path.write_text(
        "".join(json.dumps(each) + "\n" for each in change([*map(json.loads, path.read_text().splitlines())]))
    )


def test_the_means_are_those_that_the_harness_reports(logs):
    table = cb.from_harness(logs)
    assert table.column_names == ["arm", "item", "epoch", "task", "exact_match,strict", FLEXIBLE, "acc"]
    assert (len(table), table["acc"].type, table["item"][0].as_py()) == (80, pa.bool_(), "doubling/0")
    for path in logs.glob("*/results_*"):
        reported = json.loads(path.read_text())
        own = table.to_pandas().query(f"arm == {reported['model_name']!r}")
        assert own[FLEXIBLE].mean() == pytest.approx(reported["results"]["doubling"][FLEXIBLE])
        assert own["acc"].mean() == pytest.approx(reported["results"]["parity"]["acc,none"])


@pytest.mark.parametrize("pattern", ["", "*", "*/*", "*/samples_*.jsonl", "*/results_*.json"])
def test_one_command_gives_a_decision(pattern, logs, run):
    code, shown, _ = run("decide", str(logs / pattern), "--maximize", "acc")
    assert code == 0 and shown.startswith('STOP. Best arm: "made-up/large"') and "Guarantee: proven" in shown
    assert "left out: doubling" in " ".join(shown.split())


def test_filters_are_never_taken_for_repeats(logs, run):
    assert "Did you mean 'exact_match,strict'" in run("decide", str(logs), "--maximize", "exact_match")[2]
    table = cb.from_harness(logs / "*" / "samples_doubling*")
    strict, flexible = (
        cb.decide(table, arm="arm", item="item", maximize=own) for own in ("exact_match,strict", FLEXIBLE)
    )
    assert (strict.stop, flexible.stop, flexible.counts.tolist()) == (False, True, [[20, 20]])
    path = one(logs, "*large/samples_doubling*")
    rewrite(path, lambda lines: [{key: own for key, own in line.items() if key != "filter"} for line in lines])
    with pytest.raises(cb.InputError, match="line 21, repeats an earlier doc_id"):
        cb.from_harness(logs)


def test_without_its_results_a_model_has_its_folders_name(logs):
    one(logs, "*large/results_*").unlink()
    assert set(cb.from_harness(logs)["arm"].to_pylist()) == {"made-up__large", "made-up/small"}


def test_a_run_without_samples_is_named(logs, run):
    for path in logs.glob("*small/samples_*"):
        path.unlink()
    assert "without --log_samples" in " ".join(run("decide", str(logs), "--maximize", "acc")[1].split())
    with pytest.raises(cb.InputError, match="without --log_samples"):
        cb.from_harness(logs / "made-up__small")


@pytest.mark.parametrize(
    ("cut", "message"), [(5_000, "is not one whole JSON object"), (None, "was cut short"), (0, "has 0 doc")]
)
def test_a_file_that_was_cut_short_is_refused(cut, message, logs):
    path = one(logs, "*large/samples_parity*")
    path.write_text(
        path.read_text()[:cut] if cut is not None else "".join(path.read_text().splitlines(keepends=True)[:9])
    )
    with pytest.raises(cb.InputError, match=message):
        cb.from_harness(logs)


def test_models_that_were_run_on_other_items_are_not_compared(logs):
    path = one(logs, "*large/samples_parity*")
    rewrite(path, lambda lines: [line | {"doc_id": line["doc_id"] + 100} for line in lines])
    apart = cb.decide(logs, arm="arm", item="item", maximize="acc")
    assert not apart.stop and "no item in common" in apart.reason
    rewrite(path, lambda lines: [line | {"doc_id": 119 - line["doc_id"]} for line in lines])
    with pytest.raises(cb.InputError, match="not run on the same items"):
        cb.from_harness(logs)


def test_other_settings_of_one_model_are_other_arms_and_no_secret_is_shown(logs):
    for path in logs.glob("*/results_*"):
        content = json.loads(path.read_text())
        size = content["model_name"].split("/")[1]
        content["config"]["model_args"] = (
            f"pretrained=one,revision={size},api_key=hush-{size},batch_size={len(path.name)}"
        )
        path.write_text(json.dumps(content | {"model_name": "one"}))
    arms = sorted(set(cb.from_harness(logs)["arm"].to_pylist()), key=lambda arm: arm[-6:])
    assert [arm.split(", ")[1] for arm in arms] == ["revision=large)", "revision=small)"] and "hush" not in str(arms)


def test_only_what_is_a_mean_over_documents_becomes_a_score(logs):
    more = {
        "metrics": ["perplexity", "bleu", "f1", "item"],
        "perplexity": -2.5,
        "bleu": ["a", "b"],
        "f1": 1.0,
        "item": 3,
    }
    path = one(logs, "*large/samples_parity*")
    rewrite(path, lambda lines: [line | more for line in lines])
    row = cb.from_harness(path).to_pylist()[0]
    assert [(key, type(row[key])) for key in list(row)[5:]] == [
        (key, float) for key in ("log_likelihood", "f1", "score_item")
    ]


def test_what_is_no_log_is_refused(logs, tmp_path):
    (tmp_path / "table.csv").write_text("arm,y\na,1\n")
    for path, message in (
        (tmp_path / "table.csv", "has no log"),
        ([logs, tmp_path / "table.csv"], "is no harness's"),
        (5, "is 5"),
    ):
        with pytest.raises(cb.InputError, match=message):
            cb.from_harness(path)
