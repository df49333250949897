"""Have lm-evaluation-harness itself write the logs in tests/stored/lm-eval, for two made-up models.

pip install lm-eval, in an environment of its own; then: python tests/write_lm_eval_logs.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from lm_eval import simple_evaluate
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

STORED = Path(__file__).resolve().parent / "stored" / "lm-eval"
SKILLS = {"made-up/small": 2, "made-up/large": 9}  # The tenths of the numbers that each doubles rightly.
DOCUMENTS = "dataset_path: json\ndataset_kwargs: {data_files: {test: numbers.jsonl}}\ntest_split: test\n"
TASKS = {
    "doubling": """
output_type: generate_until
doc_to_text: "Number {{number}}"
doc_to_target: "{{2 * number}}"
generation_kwargs: {until: ["."]}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
filter_list:
  - {name: strict, filter: [{function: regex, regex_pattern: "= ([0-9]+)"}, {function: take_first}]}
  - {name: flexible, filter: [{function: regex, regex_pattern: "([0-9]+)"}, {function: take_first}]}
""",
    "parity": """
output_type: multiple_choice
doc_to_text: "Number {{number}}"
doc_to_choice: [even, odd]
doc_to_target: "{{number % 2}}"
metric_list: [{metric: acc, aggregation: mean, higher_is_better: true}]
""",
}


@register_model("made-up")
class MadeUp(LM):
    """The large one knows the answers, and writes few of them in the strict form."""

    def __init__(self, pretrained, **_):
        super().__init__()
        self.skill = SKILLS[pretrained]

    def generate_until(self, requests):
        numbers = [int(request.args[0].split()[1]) for request in requests]
        return [f"{'= ' * (n % 10 < 2)}{2 * n + (n % 10 >= self.skill)}" for n in numbers]

    def loglikelihood(self, requests):
        pairs = [(int(request.args[0].split()[1]), request.args[1].strip() == "odd") for request in requests]
        return [(-1.0 if (n % 2 == says_odd) == (n % 10 < self.skill) else -2.0, False) for n, says_odd in pairs]

    def loglikelihood_rolling(self, requests):
        raise NotImplementedError


def main():
    shutil.rmtree(STORED, ignore_errors=True)
    os.chdir(tempfile.mkdtemp())
    Path("numbers.jsonl").write_text("".join(json.dumps({"number": number}) + "\n" for number in range(20)))
    for task, text in TASKS.items():
        Path(f"{task}.yaml").write_text(f"task: {task}\n{DOCUMENTS}{text}")
    for model in SKILLS:
        tracker, manager = EvaluationTracker(str(STORED)), TaskManager(include_path=".", include_defaults=False)
        results = simple_evaluate(
            "made-up", f"pretrained={model}", tasks=list(TASKS), task_manager=manager, evaluation_tracker=tracker
        )
        samples = results.pop("samples")
        results["pretty_env_info"] = ""  # These describe the machine.
        for config in results["configs"].values():
            config["metadata"].pop("config_source", None)
        tracker.save_results_aggregated(results=results, samples=samples)
        for task in TASKS:
            tracker.save_results_samples(task_name=task, samples=samples[task])


if __name__ == "__main__":
    main()
