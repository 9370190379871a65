from restudy.runner import progress


def test_a_log_gets_periodic_lines_with_the_remaining_time(capsys, monkeypatch):
    monkeypatch.setattr(progress, "monotonic", lambda: 0)
    updates = [(0, 0, 9), (5, 1, 9), (30, 3, 9), (40, 0, 4), (60, 1, 4)]
    with progress.track_progress("[b]study") as report_progress:
        for seconds, completed_count, total_count in updates:
            monkeypatch.setattr(progress, "monotonic", lambda seconds=seconds: seconds)
            report_progress(completed_count, total_count)
    assert capsys.readouterr().err.splitlines() == [
        "[b]study, round 1: 3 of 9, about 0:01:00 left",
        "[b]study, round 2: 1 of 4, about 0:01:00 left",
    ]
