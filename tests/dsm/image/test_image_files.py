import numpy as np
import pytest
from PIL import Image

from dsm.errors import ReadError
from dsm.image import image_size, read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30), dtype=np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_a_picture_is_read_as_a_viewer_turns_it(tmp_path, suffix):
    exif, path = Image.Exif(), tmp_path / f"a{suffix}"
    exif[274] = 6
    Image.fromarray(np.rot90(PIXELS)).save(path, exif=exif)
    assert image_size(path) == (30, 20)
    assert (read_image(path) == PIXELS).all()


def test_sixteen_bits_are_kept(tmp_path):
    Image.fromarray(PIXELS.astype(np.uint16) * 9).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == PIXELS.astype(int) * 9).all()


def test_unusable_pictures_are_refused_with_the_cause(tmp_path):
    picture = Image.fromarray(PIXELS)
    picture.save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:300])
    picture.save(tmp_path / "frames.tif", save_all=True, append_images=[picture])
    Image.fromarray(np.full((9, 9), np.nan, np.float32)).save(tmp_path / "NaN.tif")
    for path in tmp_path.iterdir():
        with pytest.raises(ReadError, match=f"{path.name}: .*{path.stem}"):
            read_image(path)
