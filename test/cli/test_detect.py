import json

import cv2
import pytest
from support import cli_json, run_cli

FAST = ("--model", "mango-fast", "--device", "cpu")


@pytest.fixture
def photos(tmp_path, view):
    for name in ("a.JPG", "row 2/ä.png"):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), view.image)
    return tmp_path / "photos"


def write_video(path, image, count):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, image.shape[1::-1])
    for _ in range(count):
        writer.write(image)
    writer.release()


def test_a_folder_gives_json_and_pictures_that_are_not_overwritten(photos, tmp_path, capsys):
    out = tmp_path / "out"
    records = cli_json(capsys, "detect", photos, photos / "a.JPG", "--out", out, *FAST)
    assert [(r["image"], len(r["detections"])) for r in records] == [
        ("a.JPG", 10),
        ("row 2/ä.png", 10),
        ("2/a.JPG", 10),
    ]
    assert json.loads((out / "detections.json").read_text()) == records
    assert all((out / record["image"]).exists() for record in records)
    assert run_cli("detect", photos, "--out", out, *FAST) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_inputs_are_safe_even_with_overwrite(photos, capsys):
    assert run_cli("detect", photos, "--out", photos, "--overwrite", *FAST) == 1
    assert "overlaps the input" in capsys.readouterr().err


def test_a_damaged_image_is_reported_and_the_rest_are_done(photos, capsys):
    (photos / "b.jpg").write_bytes(b"not a picture")
    assert run_cli("detect", photos, "--json", *FAST) == 1
    records = json.loads(capsys.readouterr().out)
    assert ["error" in record for record in records] == [False, True, False]


def test_a_video_gives_a_record_per_frame_and_says_when_it_is_cut_off(tmp_path, view, capsys):
    write_video(video := tmp_path / "row.avi", view.image, 8)
    assert [len(r["detections"]) for r in cli_json(capsys, "detect", video, *FAST)] == [10] * 8
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert run_cli("detect", video, "--json", *FAST) == 1
    output = capsys.readouterr()
    assert "broke off" in output.err
    assert 2 < len(json.loads(output.out)) < 8


@pytest.mark.parametrize(
    ("name", "message"), [("nowhere", "does not exist"), ("", "holds no images")]
)
def test_bad_sources_are_named(tmp_path, capsys, name, message):
    assert run_cli("detect", tmp_path / name) == 1
    assert message in capsys.readouterr().err
