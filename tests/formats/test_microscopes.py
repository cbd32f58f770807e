"""Files as instruments save them: every channel and frame, with its stored values and its scale."""

import av
import mrcfile
import numpy as np
import pytest
import tifffile
import zarr

from wholeshape.core.errors import InputError
from wholeshape.formats.images import Reading, as_image, frames, opened, read_image
from wholeshape.formats.listing import find_images
from wholeshape.formats.rasters import opening, series

RAMP = np.arange(256, dtype=np.uint8)


@pytest.fixture
def tiff(tmp_path):
    def tiff(values, name="a.tif", **options):
        tifffile.imwrite(tmp_path / name, values, **options)
        return tmp_path / name

    return tiff


@pytest.fixture
def values(rng):
    """Time, z, channel, y and x."""
    return rng.integers(0, 250, (2, 3, 2, 32, 48), np.uint8)


def stacked(images):
    return np.array([list(image.channels.values()) for image in images])


def test_a_composite_keeps_its_channels_whatever_their_colours(tiff, values):
    tables = [np.array([RAMP * 0, RAMP, RAMP * 0]), np.array([RAMP, RAMP * 0, RAMP])]
    about = {"axes": "CYX", "mode": "composite", "LUTs": tables, "Labels": ["DAPI", "GFP"]}
    image = read_image(tiff(values[0, 0], imagej=True, metadata=about, colormap=tables[0].astype(np.uint16) << 8))
    assert list(image.channels) == ["DAPI", "GFP"]
    assert np.array_equal(stacked([image])[0], values[0, 0])


@pytest.mark.parametrize("table", [[RAMP * 0, RAMP, RAMP * 0], [RAMP[::-1]] * 3])
def test_a_look_up_table_changes_no_value(tiff, values, table):
    path = tiff(values[0, 0, 0], imagej=True, colormap=np.array(table, np.uint16) << 8)
    assert np.array_equal(read_image(path).pixels[..., 0], values[0, 0, 0])


def test_imagej_stores_signed_values_with_an_offset(tiff):
    path = tiff(np.full((8, 9), 33668, np.uint16), imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    assert (read_image(path).pixels == 900).all()


def test_an_array_saved_channels_first(tiff, values):
    path = tiff(values[0, 0])
    assert np.array_equal(stacked([read_image(path)])[0], values[0, 0])
    assert np.array_equal(read_image(path, channel=1).pixels[..., 0], values[0, 0, 1])
    assert np.array_equal(read_image(path, plane=1).pixels[..., 0], values[0, 0, 1])


def test_a_second_page_of_another_kind_is_no_plane(tiff, photo):
    tiff(photo)
    assert np.array_equal(read_image(tiff(np.zeros((9, 9), np.uint16), append=True)).pixels, photo)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_every_plane_says_where_it_lies(tiff, values, kind):
    images = list(frames(tiff(values, metadata={"axes": "TZCYX"}, **{kind: True})))
    assert [(image.position.time, image.position.z) for image in images] == list(np.ndindex(2, 3))
    assert np.array_equal(stacked(images), values.reshape(6, 2, 32, 48))


@pytest.mark.parametrize("seed", range(10))
def test_an_array_says_its_axes_in_any_order(values, seed):
    order = np.random.default_rng(seed).permutation(5)
    array, axes = values.transpose(order), "".join("TZCYX"[k] for k in order)
    assert np.array_equal(stacked(frames(array, axes=axes, plane="max")), values.max(1))
    with pytest.raises(InputError, match="a letter of TZCYXS for each axis"):
        next(frames(array, axes=axes[1:]))


def test_channels_are_chosen_by_name_or_number(tiff, rng):
    values, names = rng.integers(0, 999, (4, 8, 9), np.uint16), ["DAPI", "GFP", "Cy3", "Cy5"]
    path = tiff(values, ome=True, metadata={"axes": "CYX", "Channel": {"Name": names}})
    with pytest.raises(InputError, match="DAPI, GFP, Cy3, Cy5"):
        read_image(path)
    image = read_image(path, channel="cy5, 0")
    assert np.array_equal(image.pixels[..., :2].transpose(2, 0, 1), values[[3, 0]])
    assert list(image.channels) == names


def test_an_array_gives_the_channel_that_its_file_would(save, photo):
    from_file, from_array = (as_image(source, Reading(1)) for source in (save("a.png", photo), photo))
    assert np.array_equal(from_file.pixels, photo[..., 1:2])
    assert np.array_equal(from_array.pixels, from_file.pixels)


def test_each_series_has_its_own_scale(tmp_path, values):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for size in 1, 0.25:
            file.write(values[0, 0, 0], metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    assert [(i.position.series, i.pixel_size) for i in frames(tmp_path / "a.ome.tif")] == [(0, 1), (1, 0.25)]


@pytest.mark.parametrize(
    ("unit", "dots", "options", "micrometres"),
    [
        ("micrometer", 2, {}, 0.5),
        ("\\u00B5m", 2, {}, 0.5),
        ("nm", 0.002, {}, 0.5),
        ("inch", 72, {}, None),
        ("", 2, {}, None),
        ("pixel", 2, {}, None),
        ("um", 20000, {"resolutionunit": "centimeter"}, 0.5),
    ],
)
def test_imagej_units(tiff, values, unit, dots, options, micrometres):
    path = tiff(values[0, 0, 0], imagej=True, resolution=(dots, dots), metadata={"unit": unit}, **options)
    image = read_image(path)
    assert (image.pixel_size, image.unit) == ((micrometres, "µm") if micrometres else (None, "px"))
    assert image.with_scale(None, "nm").pixel_size == (micrometres and 1000 * micrometres)


def test_an_electron_micrograph_gives_its_scale_and_its_data_bar(tiff, values):
    tag = "[Scan]\r\nPixelWidth=2.5e-08\r\nPixelHeight=2.5e-08\r\n[Image]\r\nResolutionY=26\r\n"
    image = read_image(tiff(values[0, 0, 0], extratags=[(34682, "s", 0, tag, True)]))
    assert (image.pixel_size, image.frame, image.without_bar().frame) == (0.025, (32, 48), (26, 48))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, values, version):
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=version)
    group.create_array("0", data=values.swapaxes(1, 2), chunks=(1, 1, 1, 16, 16))
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 900, 250, 250]}]}
    about = {"multiscales": [{"axes": axes, "datasets": [level]}], "omero": {"channels": [{"label": n} for n in "ab"]}}
    group.attrs.update({"ome": about} if version == 3 else about)
    ((file,), _) = find_images([tmp_path])
    images = list(frames(file.path))
    assert np.array_equal(stacked(images), values.reshape(6, 2, 32, 48))
    assert (images[0].pixel_size, list(images[0].channels)) == (0.25, ["a", "b"])


def test_mrc(tmp_path, rng):
    values = rng.normal(size=(3, 8, 9)).astype(np.float32)
    mrcfile.write(tmp_path / "a.mrc", values, voxel_size=12.5)
    images = list(frames(tmp_path / "a.mrc"))
    assert np.array_equal(stacked(images)[:, 0], values)
    assert (images[2].position.z, images[2].pixel_size) == (2, 0.00125)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mp4", "mpeg4"), ("a.avi", "mpeg4"), ("a.avi", "mjpeg")]
)
def test_a_film_gives_any_frame_in_any_order(tmp_path, rng, name, codec):
    with av.open(tmp_path / name, "w") as film:
        groups = {"g": "12", "bf": "2", "x264-params": "open-gop=1:scenecut=0:b-adapt=0"} if name == "a.mp4" else {}
        stream = film.add_stream(
            codec, 25, groups, width=48, height=32, pix_fmt="yuvj420p" if codec == "mjpeg" else "yuv420p"
        )
        for number in range(60):
            film.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((32, 48, 3), 4 * number, np.uint8), "rgb24")))
        film.mux(stream.encode())
    in_order = [image.pixels.mean() for image in frames(tmp_path / name)]
    with av.open(tmp_path / name) as film:
        assert in_order == [frame.to_ndarray(format="rgb24").mean() for frame in film.decode()]
    assert np.corrcoef(in_order, np.arange(60))[0, 1] > 0.999
    with opened(tmp_path / name, Reading(plane="all")) as stack:
        positions, order = stack.positions(), rng.permutation(60)
        assert [stack.image(positions[k]).pixels.mean() for k in order] == [in_order[k] for k in order]
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[: (tmp_path / name).stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        list(frames(tmp_path / name))


@pytest.mark.parametrize(
    ("head", "extra"),
    [(b"ZISRAWFILE", "microscopes"), (b"\0\0\0\x18ftypheic", "microscopes"), (b"\0\0\0\x18ftypisom", "video")],
)
def test_a_missing_library_is_named_with_its_extra(save, monkeypatch, head, extra):
    path = save("a.png", head + bytes(300))
    with pytest.raises(InputError, match=r"a\.png: "):
        read_image(path)
    monkeypatch.setattr(opening, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        read_image(path)


def test_too_many_planes_are_refused(tiff, values, monkeypatch):
    monkeypatch.setattr(series, "MAX_PLANES", 5)
    with pytest.raises(InputError, match="6 planes is over the limit of 5"):
        read_image(tiff(values, imagej=True), plane=0)


def test_a_folder_s_masks_flows_and_arrays_are_named_and_left_out(save, tmp_path, photo):
    for name in "a.tif", "a_masks.tif", "a_flows.tif", "b_masks.tif", "set/images/c.png", "set/masks/c.png":
        save(name, photo)
    for name in "a_seg.npy", "stack.h5", "d.oib", "e.czi", "notes.txt":
        save(name, b"0")
    files, notes = find_images([tmp_path])
    assert [file.name for file in files] == ["a.tif", "b_masks.tif", "d.oib", "e.czi", "c.png"]
    assert "3 files, such as a_flows.tif" in notes[0]
    assert "a_seg.npy" in notes[1]
    with pytest.raises(InputError, match=r"d\.oib: \.oib files are not read; save it as TIFF"):
        read_image(files[2].path)


@pytest.mark.parametrize(
    ("name", "count", "channels", "micrometres", "bar"),
    [
        ("fei_helios.tif", 1, 1, 3.3724, 29),
        ("olympus_sis.tif", 1, 3, 2.39279178e-05, 0),
        ("stem.dm3", 1, 1, 0.000248538017, 0),
        ("xyc_8bit__cyto_nuclei.tif", 1, 2, None, 0),
        ("xyc_8bit__membranes_nuclei.tif", 1, 2, None, 0),
        ("xyt_8bit_polyp.tif", 3, 1, None, 0),
        ("xyz__multiple_images.czi", 4, 1, 0.195644376, 0),
        ("xyzc_8bit_spheres.tif", 25, 2, 1, 0),
    ],
)
def test_real_files_read_as_their_own_libraries_read_them(shared, name, count, channels, micrometres, bar):
    import czifile
    from ncempy.io.dm import dmReader

    path = shared / "inputs/microscopes" / name
    if path.suffix == ".czi":
        expected = np.array([czifile.imread(path, scene=scene) for scene in (0, 1)])
    else:
        expected = dmReader(path)["data"] if path.suffix == ".dm3" else tifffile.imread(path)
    images = list(frames(path))
    assert (len(images), len(images[0].channels), images[0].pixel_size, images[0].bar) == (
        count,
        channels,
        micrometres,
        bar,
    )
    found = images[0].pixels if channels == 3 else stacked(images)
    assert np.array_equal(found.ravel(), expected.ravel())


def test_a_film_that_was_written_a_frame_at_a_time_after_a_thumbnail(tmp_path, values):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(np.zeros((4, 4, 3), np.uint8), subfiletype=1)
        for frame in values[0, :, 0]:
            file.write(frame)
    images = list(frames(tmp_path / "a.tif"))
    assert np.array_equal(stacked(images)[:, 0], values[0, :, 0])
    assert {image.position.series for image in images} == {None}


@pytest.mark.parametrize("choice", [Reading(1, film=True), Reading(film=True), Reading(1, "max"), Reading(1, "all")])
def test_channels_that_come_first_are_never_frames(tiff, values, choice):
    assert np.array_equal(stacked([as_image(tiff(values[0, 0]), choice)])[0], values[0, 0])


@pytest.mark.parametrize("channel", ["w1", 0, None])
def test_a_missing_channel_s_file_is_named(tiff, values, channel):
    *_, lone = (tiff(values[0, 0, 0], f"{name}.tif") for name in ("A01_w1", "A01_w2", "A02_w2"))
    with pytest.raises(InputError, match=r"A02_w2\.tif: the file of its channel w1 is missing"):
        as_image(lone, Reading(channel, channel_files=True))


def test_an_original_beside_its_export_counts_once(save, tmp_path, photo):
    save("a.czi", b"ZISRAWFILE")
    save("a.tif", photo)
    files, notes = find_images([tmp_path])
    assert ([file.name for file in files], "a.czi" in notes[0]) == (["a.tif"], True)
