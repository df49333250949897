"""Saved experiments open with the status that the version which wrote them gave."""

import json

import numpy as np
import pytest
from helpers import ROOT

import cbai_opt as cb

STATUSES = sorted((ROOT / "tests" / "stored" / "experiments").glob("*.status.json"))


@pytest.mark.parametrize("path", STATUSES, ids=lambda path: path.name.removesuffix(".status.json"))
def test_it_opens_whole_and_saves_again(path, tmp_path):
    experiment = cb.Experiment.load(str(path).replace(".status.json", ".json"))
    experiment.save(tmp_path / "again.json")
    for each in (experiment, cb.Experiment.load(tmp_path / "again.json")):
        found = each.status().to_dict()
        for key, stored in json.loads(path.read_text(encoding="utf-8")).items():
            if key in ("means", "evidence", "threshold"):
                np.testing.assert_allclose(found[key], stored, rtol=1e-6)
            else:
                assert found[key] == stored
