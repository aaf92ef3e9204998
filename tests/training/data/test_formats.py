import numpy as np
import pytest
from PIL import Image

from lowsky.training.data import pictures, read_dataset
from tests.media import dot_box, write_dot_video
from tests.training.data.sets import BOX, YOLO_BOX, coco, labels, read, scene, voc, voc_object, write

DRONE = [("drone", BOX)]
ROW = f"1 {YOLO_BOX}\n"
DOTA = "imagesource:GoogleEarth\ngsd:null\n10 20 40 20 40 30 10 30 drone 0\n"
NAMES = "names: [bird, drone]\n"

WITH_TWO_PARTS = {
    "Ultralytics": {
        "set.yaml": "path: /set\ntrain: images/train\nval: images/val\ntest:\nnames:\n 0: bird\n 1: drone",
        **{"images/train/a.jpg": None, "labels/train/a.txt": ROW},
        **{"images/val/b.jpg": None, "labels/val/b.txt": ROW},
    },
    "Roboflow YOLO": {
        "data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n{NAMES}",
        "README.roboflow.txt": "2 images",
        **{"train/images/a.jpg": None, "train/labels/a.txt": ROW},
        **{"valid/images/b.jpg": None, "valid/labels/b.txt": ROW},
    },
    "a data.yaml from Windows, whose folders' names say nothing": {
        "data.yaml": f"train: [C:\\sets\\north]\nval: C:\\sets\\south\n{NAMES}",
        **{"north/a.jpg": None, "north/a.txt": ROW, "south/b.jpg": None, "south/b.txt": ROW},
    },
    "CVAT YOLO": {
        "obj.names": "bird\ndrone\n",
        **{"train.txt": "data/obj_train_data/a.jpg\n", "valid.txt": "data/obj_valid_data/b.jpg\n"},
        **{"obj_train_data/a.jpg": None, "obj_train_data/a.txt": ROW},
        **{"obj_valid_data/b.jpg": None, "obj_valid_data/b.txt": ROW},
    },
    "lists in a data.yaml": {
        "data.yaml": f"train: one.txt\nval: two.txt\n{NAMES}",
        **{"one.txt": "./images/a.jpg", "two.txt": "/home/me/set/images/b.jpg"},
        **{"images/a.jpg": None, "labels/a.txt": ROW, "images/b.jpg": None, "labels/b.txt": ROW},
    },
    "COCO": {
        "annotations/instances_train2017.json": coco(),
        "annotations/instances_val2017.json": coco(["b.jpg"]),
        "annotations/captions_val2017.json": coco(["b.jpg"], bbox=None),
        **{"train2017/a.jpg": None, "val2017/b.jpg": None},
    },
    "COCO, with the whole beside its parts": {
        **{"all.json": coco(["a.jpg", "b.jpg"]), "train.json": coco(), "val.json": coco(["b.jpg"])},
        **{"images/a.jpg": None, "images/b.jpg": None},
    },
    "VOC": {
        **{"Annotations/a.xml": voc(), "Annotations/b.xml": voc(name="stale.jpg")},
        **{"JPEGImages/a.jpg": None, "JPEGImages/b.jpg": None, "SegmentationClass/a.png": None},
        **{"ImageSets/Main/trainval.txt": "a\nb\n", "ImageSets/Main/val.txt": "b\n"},
        "ImageSets/Main/drone_val.txt": "b  1\n",
    },
    "DOTA, whose test part has no labels": {
        **{"train/images/a.jpg": None, "train/labelTxt/a.txt": DOTA, "test/images/c.jpg": None},
        **{"val/images/b.jpg": None, "val/labelTxt/b.txt": DOTA},
    },
}
IN_ONE_PART = {
    "labelImg YOLO": {"classes.txt": "\ufeffbird\r\ndrone\r\n\r\n", "a.txt": f"\r\n1\t{YOLO_BOX} \r\n"},
    "validated on its training pictures": {"data.yaml": f"train: .\nval: .\n{NAMES}", "a.txt": ROW},
    "an outline": {"data.yaml": NAMES, "a.txt": "1 0.1 0.4 0.4 0.5 0.2 0.6"},
    "a turned box": {"data.yaml": NAMES, "a.txt": "1 0.1 0.5 0.2 0.4 0.4 0.5 0.3 0.6"},
    "key points": {"data.yaml": f"kpt_shape: [2, 2]\n{NAMES}", "a.txt": f"1 {YOLO_BOX} 0.9 0.9 0 0"},
    "a track's number": {"data.yaml": NAMES, "a.jpg.txt": f"1.0 {YOLO_BOX} 17"},
    "a repeated box and a stray click": {"data.yaml": NAMES, "a.txt": f"{ROW}{ROW}1 0.5 0.5 0 0"},
    "Label Studio COCO": {"result.json": coco(["..\\..\\media\\upload\\4\\a.jpg"], image_id="0")},
    "COCO without boxes": {"l.json": coco(bbox=[], segmentation=[[10, 20, 40, 20, 25, 30]])},
    "a box that CVAT turned": {"l.json": coco(bbox=[20, 10, 10, 30], attributes={"rotation": 90.0})},
    "labelImg VOC with no size": {"A.xml": voc(size=(0, 0))},
    "VOC named inside": {"1.xml": voc(extra=voc_object("rotor", (1, 1, 2, 2)).replace("object", "part"))},
    "Roboflow's turned boxes": {"data.yaml": NAMES, "a.txt": "10 20 40 20 40 30 10 30 drone"},
}


@pytest.mark.parametrize("layout", WITH_TWO_PARTS)
def test_layouts_that_declare_their_parts(tmp_path, layout):
    dataset = read(tmp_path, WITH_TWO_PARTS[layout])
    assert (labels(dataset), labels(dataset, "held_out")) == ({"a.jpg": DRONE}, {"b.jpg": DRONE})


@pytest.mark.parametrize("layout", IN_ONE_PART)
def test_labels_as_tools_write_them(tmp_path, layout):
    dataset = read(tmp_path, {"a.jpg": None, **IN_ONE_PART[layout]})
    assert (labels(dataset), dataset.held_out) == ({"a.jpg": DRONE}, [])


def test_one_part_or_one_file_can_be_named(tmp_path):
    assert labels(read(tmp_path / "a", WITH_TWO_PARTS["Roboflow YOLO"], "valid")) == {"b.jpg": DRONE}
    named = read(tmp_path / "b", WITH_TWO_PARTS["COCO"], "annotations/instances_val2017.json")
    assert labels(named) == {"b.jpg": DRONE}


def test_a_description_may_lie_away_from_its_data(tmp_path):
    files = {"set/images/train/a.jpg": None, "set/labels/train/a.txt": ROW}
    files["config/set.yaml"] = f"path: ../set\ntrain: images/train\n{NAMES}"
    assert labels(read(tmp_path, files, "config/set.yaml")) == {"a.jpg": DRONE}


def test_pictures_of_one_name_get_their_own_labels(tmp_path):
    files = {"classes.txt": "bird\ndrone"}
    for place, clip in enumerate(["x", "y"]):
        files |= {f"images/{clip}/1.jpg": None, f"labels/{clip}/1.txt": f"{place} {YOLO_BOX}"}
    found = [(s.path.parent.name, s.classes.tolist()) for s in read(tmp_path, files).samples]
    assert found == [("x", [0]), ("y", [1])]


def test_pictures_with_no_objects_are_kept(tmp_path):
    dataset = read(tmp_path, {"a.jpg": None, "a.txt": ROW, "b.jpg": None, "b.txt": "", "c.jpg": None})
    assert labels(dataset) == {"a.jpg": [("1", BOX)], "b.jpg": [], "c.jpg": []}
    assert any("without a label file" in note and note.endswith("c.jpg") for note in dataset.notes)


def test_a_declared_folder_of_backgrounds_is_trained_on(tmp_path):
    files = {"data.yaml": f"train: [some, none]\n{NAMES}", "some/a.jpg": None, "some/a.txt": ROW}
    assert labels(read(tmp_path, files | {"none/b.jpg": None, "other/c.jpg": None})) == {
        "a.jpg": DRONE,
        "b.jpg": [],
    }


def test_an_unlabelled_test_part_is_not_taken_for_backgrounds(tmp_path):
    files = {"train.json": coco(), "test.json": coco(["b.jpg"]) | {"annotations": []}}
    dataset = read(tmp_path, files | {"a.jpg": None, "b.jpg": None})
    assert (labels(dataset), dataset.held_out, dataset.test) == ({"a.jpg": DRONE}, [], [])


def test_a_test_flight_is_no_test_part(tmp_path):
    files = {"quay/a.jpg": None, "quay/a.txt": ROW, "test_flight/b.jpg": None, "test_flight/b.txt": ROW}
    assert len(read(tmp_path, files).samples) == 2


def test_class_names_stay_text_and_roboflows_project_is_no_class(tmp_path):
    described = read(tmp_path / "a", {"data.yaml": "names: [no, 007]", "a.jpg": None, "a.txt": ROW})
    assert described.classes == ("no", "007")
    content = coco()
    content["categories"] = [
        {"id": 0, "name": "flyers", "supercategory": "none"},
        {"id": 7, "name": "drone", "supercategory": "flyers"},
    ]
    assert read(tmp_path / "b", {"_annotations.coco.json": content, "a.jpg": None}).classes == ("drone",)


@pytest.mark.parametrize("form", ["COCO", "VOC", "DOTA"])
def test_crowds_and_difficult_objects_are_set_aside(tmp_path, form):
    crowded = coco()
    crowded["annotations"].append({"image_id": 0, "category_id": 7, "bbox": [1, 2, 3, 4], "iscrowd": 1})
    files = {
        "COCO": {"l.json": crowded},
        "VOC": {"a.xml": voc(voc_object(corners=(1, 2, 4, 6), extra="<difficult>1</difficult>"))},
        "DOTA": {"a.txt": DOTA + "1 2 4 2 4 6 1 6 drone 1"},
    }
    [sample] = read(tmp_path, {"a.jpg": None, **files[form]}).samples
    assert (sample.boxes_xywh.tolist(), sample.ignored_xywh.tolist()) == ([BOX], [[1, 2, 3, 4]])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_the_stored_pixels_turn_with_the_picture(tmp_path, orientation, suffix):
    stored = np.zeros((50, 100, 3), np.uint8)
    stored[5:15, 10:40] = 255
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(stored).save(
        tmp_path / f"a.{suffix}", exif=exif, quality=100 if suffix != "tif" else None
    )
    [(sample, shown)] = pictures(
        read(tmp_path, {"l.json": coco([f"a.{suffix}"], bbox=[10, 5, 30, 10])}).samples
    )
    x, y, width, height = sample.boxes_xywh[0].astype(int)
    assert sample.size_wh == (50, 100) == shown.shape[1::-1]
    assert shown[y : y + height, x : x + width].min() > 200


def test_boxes_drawn_on_the_displayed_picture_stay(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(scene(0, (50, 100))).save(tmp_path / "a.jpg", exif=exif)
    assert labels(read(tmp_path, {"a.xml": voc()})) == {"a.jpg": DRONE}


def test_a_clips_frames_come_with_their_boxes(tmp_path):
    write_dot_video(tmp_path / "a.mp4", 12, b_frames=2)
    rows = [f"{frame},Drone,{','.join(map(str, dot_box(frame)))}" for frame in (11, 0, 5)]
    dataset = read(tmp_path, {"a.csv": "\n".join(["Site 4", "frame,label,x,y,width,height", *rows])})
    assert (dataset.classes, [s.frame for s in dataset.samples]) == (("drone",), list(range(12)))
    shown = list(pictures(sample for sample in reversed(dataset.samples) if len(sample.classes)))
    assert [sample.frame for sample, _ in shown] == [0, 5, 11]
    for sample, bgr in shown:
        x, y, width, height = sample.boxes_xywh[0].astype(int)
        assert bgr[y : y + height, x : x + width].mean() < 45


def test_a_list_of_clips_gives_their_parts_and_scenes(tmp_path):
    for name in "abc":
        write_dot_video(tmp_path / f"{name}.mp4", 2)
        write(tmp_path, {f"{name}.csv": "frame,label,x,y,w,h\n0,drone,1,1,5,5"})
    dataset = read(tmp_path, {"clips.csv": "clip,split,scene\na,train,roof\nb.mp4,train,roof\nc,val,quay"})
    assert [{s.group for s in part} for part in (dataset.samples, dataset.held_out)] == [{"roof"}, {"quay"}]


@pytest.mark.parametrize(
    ("name", "files", "boxes"),
    [("roofs", 48, 1847), ("machines-real/hust", 18, 104), ("drone-stills", 302, 302)],
)
def test_real_sets(shared, name, files, boxes):
    samples = read_dataset(shared / "data" / name).samples
    assert (len(samples), sum(len(sample.classes) for sample in samples)) == (files, boxes)
