import pytest

from processors.model_progress import PreparationProgress, print_progress


@pytest.mark.parametrize("bar", ["model:  1%|#   | {}M/1.50G [00:01<?, ?B/s]", "model:  1%|#   | {:>4}MB / 1.50GB"])
def test_download_reports_size_and_eta_and_conversion_reports_elapsed_time(bar):
    progress = PreparationProgress("a", 0)
    output = [
        (1, "config.json: 100%|####| 4.59k/4.59k"),
        (2, bar.format(0)),
        (3, bar.format(10)),
        (12, bar.format(600)),
        (30, bar.format(1500)),
        (31, "Loading weights: 50%|##  | 100/200"),
        (180, ""),
    ]
    assert list(filter(None, (progress.update(line, now) for now, line in output))) == [
        "Preparing a: 0% of 1.5 GB",
        "Preparing a: 40% of 1.5 GB, 15 s left",
        "Preparing a: converting, 30 s so far",
        "Preparing a: converting, 3 min so far",
    ]


def test_builder_progress_has_time_left(capsys):
    for completed_count in (0, 10, 50):
        print_progress(completed_count, 200)
    progress, lines = PreparationProgress("a", 0), capsys.readouterr().out.splitlines(keepends=True)
    assert [progress.update(line, now) for now, line in zip((1, 3, 11), lines, strict=True)] == [
        "Preparing a: 0%",
        None,
        "Preparing a: 25%, 30 s left",
    ]
