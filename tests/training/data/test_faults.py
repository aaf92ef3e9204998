import pytest

from lowsky.core.errors import LowskyError
from lowsky.training.data import read_dataset
from lowsky.training.data.faults import DataError
from tests.media import cut_short, write_dot_video
from tests.training.data.sets import YOLO_BOX, coco, read, voc, voc_object, write

ROW = f"0 {YOLO_BOX}\n"
OUTSIDE_ENTITY = '<!DOCTYPE a [<!ENTITY e SYSTEM "names.txt">]><annotation>&e;</annotation>'


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no labels found"),
        ({"a.txt": ""}, "no picture or frame has a label"),
        ({"a.txt": ROW + "0 25 25 30 10"}, r"a\.txt, line 2: .*not in pixels"),
        ({"a.txt": "\n0 0,25 0,5 0,3 0,2"}, r"a\.txt, line 2: '0,25' .*with a point"),
        ({"a.txt": "0 0.5 0.5 0.1"}, "line 1: 4 values"),
        ({"a.txt": "0 0.5 nan 0.1 0.1"}, "line 1: .*finite"),
        ({"a.txt": "0 0.5 0.5 -0.1 0.1"}, "line 1: .*below 0"),
        ({"a.txt": f"drone {YOLO_BOX}"}, "line 1: 'drone' is not a class number"),
        ({"a.txt": f"1 {YOLO_BOX}", "classes.txt": "drone"}, "line 1: the class 1 has no name"),
        ({"a.txt": ROW, "b.txt": ROW}, r"b\.txt: no picture of this name"),
        ({"a.txt": ROW, "a.png": None}, r"a\.jpg or for .*a\.png"),
        ({"a.txt": ROW, "a.jpg": "<html>"}, r"a\.jpg: not a picture"),
        ({"a.txt": ROW, "train.txt": "a.jpg\ngone.jpg"}, r"train\.txt, line 2: the picture gone"),
        ({"a.txt": ROW, "classes.txt": "a\nb", "obj.names": "b\na"}, "other classes"),
        ({"a.txt": ROW, "data.yaml": "nc: 2\nnames: [a]"}, r"data\.yaml: `nc`"),
        ({"a.txt": ROW, "data.yaml": "nc: 1\nnames: [a"}, r"data\.yaml: not valid YAML.*line 2"),
        ({"a.txt": ROW, "data.yaml": "train: gone\nnames: [a]"}, "`train` names gone"),
        ({"l.json": '{"images": [{"file_name"\n}'}, r"l\.json: not valid JSON at line 2"),
        ({"l.json": [{"data": {}}]}, "a COCO file has a list"),
        ({"l.json": coco(["gone.jpg"])}, r"images\[0\]: the picture gone\.jpg is not under [^|]*$"),
        ({"l.json": coco(image_id=4)}, r"annotations\[0\]: no picture has the id 4"),
        ({"l.json": coco(category_id=4)}, "no category has the id 4"),
        ({"l.json": coco(bbox=[1, 2, 3])}, "`bbox` must be"),
        ({"l.json": coco(bbox=[200, 2, 3, 4])}, "outside the picture, which is 100x50"),
        ({"l.json": coco(bbox=[0.1, 0.2, 0.3, 0.4])}, "not fractions"),
        ({"l.json": coco(size=(200, 100))}, "is 100x50, but its labels were drawn on 200x100"),
        ({"a.xml": voc()[:-3]}, r"a\.xml: not valid XML.*line 1"),
        ({"a.xml": voc(voc_object(corners=(1, 2, "", 4)))}, r"a\.xml, object 2: '' is not a number"),
        ({"a.xml": OUTSIDE_ENTITY, "names.txt": "drone"}, "entities is refused"),
        ({"a.txt": "imagesource:GF\n1 2 3 4 5 6 7 plane 0"}, r"a\.txt, line 2: a line is `x1"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, files, message):
    with pytest.raises(LowskyError, match=message):
        read(tmp_path, {"a.jpg": None, **files})


def test_faults_are_listed_together_and_the_rest_counted(tmp_path):
    write(tmp_path, {"a.jpg": None, "a.txt": "x\n" * 3, "b.jpg": None, "b.txt": ROW})
    cut_short(tmp_path / "b.jpg", 0.8)
    with pytest.raises(DataError) as raised:
        read_dataset(tmp_path)
    places = [fault.removeprefix(f"{tmp_path}/").partition(":")[0] for fault in raised.value.faults]
    assert places == ["a.txt, line 1", "a.txt, line 2", "a.txt, line 3", "b.jpg"]
    with pytest.raises(DataError, match=r"and 93 more faults$"):
        read(tmp_path, {"a.txt": "x\n" * 100})


def test_a_label_past_the_end_of_its_clip(tmp_path):
    write_dot_video(tmp_path / "a.mp4", 3)
    with pytest.raises(LowskyError, match=r"a\.csv, line 2: there is no frame 3; the clip's go from 0 to 2"):
        read(tmp_path, {"a.csv": "frame,label,x,y,w,h\n3,drone,1,1,5,5"})


def test_a_list_of_clips_as_a_spreadsheet_saves_it(tmp_path):
    for name in ("007", "Quay"):
        write_dot_video(tmp_path / f"{name}.mp4", 1, (32, 32))
        write(tmp_path, {f"{name}.csv": "frame,label,x,y,w,h\n0,drone,1,1,5,5"})
    dataset = read(tmp_path, {"Clips.CSV": "Clip;Split\r\n7;train\r\nquay;Val\r\n"})
    assert [sample.path.name for sample in dataset.held_out] == ["Quay.mp4"]
    assert f"rows that name none of the clips were left out: {tmp_path}/Clips.CSV, line 2" in dataset.notes
    with pytest.raises(LowskyError, match="line 2: the split 'dev' is not train, val or test"):
        read(tmp_path, {"Clips.CSV": "clip,split\nquay,dev"})


def test_a_likely_misspelling_is_noted(tmp_path):
    many = [voc_object(corners=(n, 1, n + 5, 9)) for n in range(30)]
    dataset = read(tmp_path, {"a.jpg": None, "a.xml": voc(*many, voc_object("dorne"))})
    assert any("'dorne' and 'drone'" in note and note.endswith("object 32") for note in dataset.notes)
