import json
import re

import numpy as np
import pytest
from recordings import Recorder, record, stamp
from support import cli_json, detections, run_cli

from light_yolo_ros.core.boxes import centres, sizes
from light_yolo_ros.data.bags import storage_files
from light_yolo_ros.data.bags.reader import Bag
from light_yolo_ros.evaluation.metrics import score

FAST = ("--model", "mango-fast", "--device", "cpu")
NO_BOXES = detections([])


@pytest.fixture(scope="module")
def bag(tmp_path_factory, drive):
    return record(tmp_path_factory.mktemp("bags") / "drive", drive)


def write_labels(folder, views, name="mango"):
    folder.mkdir()
    (folder / "classes.txt").write_text(name)
    for index, view in views.items():
        rows = np.hstack((centres(view.truth.xyxy), sizes(view.truth.xyxy))) / (640, 480, 640, 480)
        (folder / f"{stamp(index)}.txt").write_text(
            "\n".join("0 {} {} {} {}".format(*row) for row in rows)
        )
    return folder


def test_a_bag_scores_what_the_python_call_does(bag, drive, fast, capsys):
    result = cli_json(capsys, "eval", bag, *FAST)
    expected = score([view.truth for view in drive], [fast(view.image) for view in drive])
    assert (result["frames"], result["precision"], result["recall"]) == (
        8,
        expected.precision,
        expected.recall,
    )
    assert result["ap50"] >= expected.ap50 > 0.8
    assert result["by_class"]["mango"]["ap"] == result["ap"]
    assert sum(size["boxes"] for size in result["by_size"].values()) == expected.boxes


def test_label_files_match_by_stamp_and_unlabelled_frames_are_left_out(
    tmp_path, drive, fast, capsys
):
    ros1 = record(tmp_path / "row.bag", drive, "png")
    labels = write_labels(tmp_path / "labels", {1: drive[1], 6: drive[6], 99: drive[0]}, "Mango")
    assert run_cli("eval", ros1, "--labels", labels, *FAST) == 1
    assert "--rename" in capsys.readouterr().err
    result = cli_json(capsys, "eval", ros1, "--labels", labels, "--rename", "Mango=mango", *FAST)
    expected = score([drive[1].truth, drive[6].truth], [fast(drive[1].image), fast(drive[6].image)])
    assert (result["frames"], result["frames_unlabelled"], result["labels_without_frame"]) == (
        2,
        6,
        1,
    )
    assert (result["precision"], result["recall"]) == (expected.precision, expected.recall)


def test_labels_for_another_bag_are_an_error(bag, drive, tmp_path, capsys):
    assert (
        run_cli("eval", bag, "--labels", write_labels(tmp_path / "l", {99: drive[0]}), *FAST) == 1
    )
    assert "none of the 1 labelled stamps" in capsys.readouterr().err


def test_the_robots_detections_are_never_taken_for_ground_truth(tmp_path, drive, capsys):
    with Recorder(tmp_path / "bag") as bag:
        bag.image(0, drive[0].image)
        bag.detections(0, drive[0].truth, "/detections")
    result = cli_json(capsys, "eval", tmp_path / "bag", *FAST)
    assert (result["ap50"], result["frames"]) == (None, 1)
    assert result["detections"] > 0 < result["latency_ms"]["median"]
    assert run_cli("eval", tmp_path / "bag", "--min-ap50", 0.1, *FAST) == 1
    assert "--truth-topic" in capsys.readouterr().err


def test_recorded_detections_give_scores_skipped_frames_and_delay(tmp_path, drive, capsys):
    with Recorder(tmp_path / "bag") as bag:
        for index, view in enumerate(drive[:4]):
            bag.image(index, view.image)
            bag.detections(index, view.truth)
            if index != 2:
                bag.detections(index, view.truth if index else NO_BOXES, "/detections", delay_ms=40)
    result = cli_json(capsys, "eval", tmp_path / "bag", "--recorded")
    counts = [len(drive[index].truth) for index in (0, 1, 3)]
    assert (result["frames"], result["frames_skipped"], result["latency_ms"]["median"]) == (
        3,
        1,
        40,
    )
    assert (result["precision"], result["recall"]) == (1, sum(counts[1:]) / sum(counts))


def test_the_gate_fails_on_a_low_score_and_on_a_damaged_bag(bag, tmp_path, capsys):
    assert run_cli("eval", bag, "--min-ap50", 0.5, *FAST) == 0
    assert run_cli("eval", bag, "--min-ap50", 0.5, "--iou-threshold", 1, *FAST) == 3
    data = storage_files(bag)[0].read_bytes()
    (cut := tmp_path / "cut.mcap").write_bytes(data[: len(data) * 2 // 3])
    capsys.readouterr()
    assert run_cli("eval", cut, "--min-ap50", 0.5, "--json", *FAST) == 3
    result = json.loads(capsys.readouterr().out)
    assert result["ap50"] > 0.5
    assert (result["passed"], bool(result["damage"])) == (False, True)
    assert run_cli("eval", cut, "--min-ap50", 0.5, "--allow-damaged", *FAST) == 0


def test_a_frame_that_cannot_be_decoded_is_counted_and_fails_the_gate(tmp_path, drive, capsys):
    with Recorder(tmp_path / "bag") as bag:
        for index, encoding in enumerate(("bgr8", "h264")):
            bag.image(index, drive[index].image, encoding=encoding)
            bag.detections(index, drive[index].truth)
    assert run_cli("eval", tmp_path / "bag", "--min-ap50", 0.1, *FAST) == 3
    assert re.search("INCOMPLETE: 1 frames cannot be read.*h264", capsys.readouterr().out)


def test_two_models_go_side_by_side_into_a_new_bag(bag, tmp_path, capsys):
    out, models = tmp_path / "scored", (*FAST, "--model", "mango")
    live = cli_json(capsys, "eval", bag, *models, "--write-bag", out)["results"]
    assert [result["name"] for result in live] == ["mango-fast", "mango"]
    assert sorted(Bag(out).counts.values()) == [8] * 4
    recorded = cli_json(capsys, "eval", out, "--recorded", "/light_yolo/model2_mango/detections")
    assert (recorded["precision"], recorded["recall"]) == (live[1]["precision"], live[1]["recall"])
    for target, more, message in (
        (out, [], "--overwrite"),
        (bag, ["--overwrite"], "overlaps the input"),
    ):
        assert run_cli("eval", bag, *FAST, "--write-bag", target, *more) == 1
        assert message in capsys.readouterr().err


def test_the_report_stands_alone_and_keeps_names_as_text(bag, drive, tmp_path):
    name = "<script>$x^$"
    labels, page = write_labels(tmp_path / "labels", {0: drive[3]}, name), tmp_path / "report.html"
    (labels / "classes.txt").write_text(f"{name}\nmango")
    with (labels / f"{stamp(0)}.txt").open("a") as file:
        file.write("\n1 0.5 0.5 0.1 0.1")
    assert run_cli("eval", bag, "--labels", labels, "--report", page, *FAST) == 0
    html = page.read_text()
    assert "&lt;script&gt;$x^$" in html
    assert "<script" not in html
    assert re.findall(r'src="([^;]*)', html) == ["data:image/svg+xml"] * 3 + ["data:image/jpeg"]


@pytest.mark.parametrize("pick", ["uncertain", "varied"])
def test_prelabels_skip_repeated_views_and_read_back_as_labels(tmp_path, drive, capsys, pick):
    bag, out = (
        record(tmp_path / "bag", [drive[0]] * 5 + [drive[4]] * 2, truth=False),
        tmp_path / "todo",
    )
    assert run_cli("prelabel", bag, "--out", out, "--count", 4, "--pick", pick, *FAST) == 0
    assert sorted(path.name for path in (out / "images").iterdir()) == [
        f"{stamp(0)}.png",
        f"{stamp(5)}.png",
    ]
    for source in ([out], [bag, "--labels", out]):
        result = cli_json(capsys, "eval", *source, *FAST)
        assert (result["frames"], result["precision"], result["recall"]) == (2, 1, 1)
    box = json.loads((out / "annotations/instances_default.json").read_text())["annotations"][0][
        "bbox"
    ]
    value = json.loads((out / "label-studio-tasks.json").read_text())[0]["predictions"][0][
        "result"
    ][0]["value"]
    assert [
        value["x"] * 6.4,
        value["y"] * 4.8,
        value["width"] * 6.4,
        value["height"] * 4.8,
    ] == pytest.approx(box)
    assert run_cli("prelabel", bag, "--out", out, *FAST) == 1
