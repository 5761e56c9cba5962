"""A metric is read as real tools print it, or the near miss is quoted."""

import pytest
from studies import nightloop, number_study

from loop.tasks.command.metrics import other_metrics, read_metric


@pytest.mark.parametrize(
    ("stdout", "stderr"),
    [
        ("METRIC n=\x1b[33m1.5\x1b[39m\n", ""),
        ("\x1b[1mMETRIC n=1.5\x1b(B\x1b[m\r\n", ""),
        ("50%\r100%\rMETRIC n=1.5\n", ""),
        ("100%|#####| 9/9METRIC n=1.5\n", ""),
        ("web-1  | METRIC n=1.5\n", ""),
        ("", "METRIC n=1.5\n"),
        ("METRIC n=1.5\n", "+ echo METRIC n=1.5\nMETRIC n=1.5\n"),
        ("METRIC n=1.5 mem=30\n", ""),
        ("METRIC mem=30, n = 1.5\n", ""),
        ('{\n  "runs": [{"n": 7}],\n  "n": 1.5\n}\n', ""),
        ('{"n": 1.5}\nDone in 0.4s.\n', ""),
        ('{"n": 9}\n{"n": 1.5}\n', ""),
    ],
)
def test_a_metric_is_read_however_a_tool_prints_it(stdout, stderr):
    assert read_metric(stdout, stderr, "n") == 1.5


@pytest.mark.parametrize(
    ("stdout", "stderr", "said"),
    [
        ("METRIC n=1.5 ms\nDone\n", "", "nearest line is `METRIC n=1.5 ms`"),
        ("metric n: 1.5\nDone\n", "", "nearest line is `metric n: 1.5`"),
        ("METRIC N=1.5\n", "", "nearest line is `METRIC N=1.5`"),
        ('{"result": {"n": 1.5}}\n', "", 'nearest line is `{"result"'),
        ("METRIC n=1,5\n", "", "not a finite number: 1,5"),
        ("METRIC n=1\n", "METRIC n=2\n", "found 2: 1, 2"),
        ('{"n": 1}\n{"n": 2}\nDone\n', "", "found 2: 1, 2"),
        ("", "", "It printed nothing"),
    ],
)
def test_an_ambiguous_metric_is_refused_with_the_near_miss(stdout, stderr, said):
    with pytest.raises(ValueError, match=said):
        read_metric(stdout, stderr, "n")


@pytest.mark.parametrize(
    "output",
    [
        "METRIC n=1\nMETRIC a=1\nMETRIC a = 2\nMETRIC b=nan",
        "METRIC n=1 a=2",
        '{"n": 1, "a": 2, "b": true}',
    ],
)
def test_other_metrics_never_fail_an_attempt(output):
    assert other_metrics(output, "", "n") == {"a": 2}


def test_a_near_miss_on_standard_error_is_quoted_without_its_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "planted-token-123")
    run = "echo METRIC n is $MY_TOKEN >&2"
    number_study(tmp_path, command={"run": run, "metric": "n", "direction": "lower"})
    assert "`METRIC n is <secret>`" in nightloop(tmp_path, "check", status=1).stdout
