"""Makes archives in memory."""

import io
import tarfile
import zipfile

FILES = {"w/m.csv": b"file,text\n\xc3\xa9.wav,one\n", "w/é.wav": b"sound"}


def tar(files=FILES, extra=()):
    """`extra` members are (name, type, link target)."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(info, io.BytesIO(data))
        for name, kind, target in extra:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            archive.addfile(info)
    return content.getvalue()


def zipped(files=FILES):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()
