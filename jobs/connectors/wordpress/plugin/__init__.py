"""The optional plugin that a site can install."""

from importlib.resources import files
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def as_zip() -> bytes:
    """Return the plugin as WordPress takes it under Plugins, Add New, Upload."""
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        source = files(__name__).joinpath("mendery.php").read_bytes()
        archive.writestr("mendery/mendery.php", source)
        archive.getinfo("mendery/mendery.php").external_attr = 0o644 << 16
    return packed.getvalue()
