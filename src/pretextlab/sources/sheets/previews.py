"""Small copies of images, which a workbook or a labelling tool holds in itself."""

import io

from PIL import Image, ImageOps

from pretextlab.sources.images.decode import ImageDecoder, opened


def preview_of(encoded: bytes, side: int) -> bytes:
    """The image as a JPEG whose longer side is `side`, upright and laid over white."""
    with opened(encoded) as image:
        image.draft(None, (side, side))
        upright = ImageOps.exif_transpose(image)
    width, height = (max(1, round(side * it / max(upright.size))) for it in upright.size)
    pixels = ImageDecoder(height, width, 3, max_pixels=upright.width * upright.height)
    content = io.BytesIO()
    preview = Image.frombytes("RGB", (width, height), pixels.from_image(upright, ""))
    preview.save(content, "JPEG", quality=85)
    return content.getvalue()
