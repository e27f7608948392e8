"""Writing pictures to an animated GIF."""

from PIL import Image

from bellmap._util.files import PathLike, replacing


def write_gif(images: list[Image.Image], durations_ms: list[int], path: PathLike) -> None:
    """Write a GIF that shows each image for its duration, and repeats for ever."""
    first, *rest = images
    with replacing(path) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)
