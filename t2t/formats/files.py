"""Reading text files, and replacing files whole."""

import codecs
import fcntl
import glob
import hashlib
import json
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO

from t2t.errors import InputError

UTF_8 = "utf-8"
PARTIAL = ".partial-"


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"There is no encoding named {encoding!r}. Common ones are utf-8, cp1252 and utf-16."
        ) from None
    return codecs.lookup(encoding).name


@contextmanager
def open_text(path: Path, newline: str = "\n", encoding: str = UTF_8) -> Iterator[TextIO]:
    name = codec_name(encoding)
    try:
        with path.open(encoding="utf-8-sig" if name == UTF_8 else name, newline=newline) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path} is not {name.upper()} text. Name its encoding, such as --encoding cp1252 for a Windows export or "
            "--encoding utf-16, or save it as UTF-8 (in Excel, CSV UTF-8)."
        ) from None


def read_lines(path: Path, encoding: str = UTF_8) -> Iterator[str]:
    """Lines end at line feeds only, because tokens can hold other separators."""
    with open_text(path, encoding=encoding) as file:
        for line in file:
            yield line.rstrip("\r\n")


def read_json_object(path: Path) -> dict[str, Any]:
    with open_text(path) as file:
        try:
            content = json.load(file)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is truncated or is not JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold one JSON object.")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path` only once it is whole and on disk.

    A link stays a link, an old file's mode and group stay, and each of several writers has a file of its own.
    """
    target = Path(os.path.realpath(path))
    name = path.name[-40:]  # a name's length is limited
    partial = target.with_name(f"{PARTIAL}{secrets.token_hex(8)}-{name}")
    stack = ExitStack()
    try:
        _clear_partials(target.parent, name)
        _try_to_lock(stack.enter_context(partial.open("xb")))
        like = (target if target.exists() else partial).stat()
        partial.chmod(0o600)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(PermissionError):  # only its members can give a file to a group
            os.chown(partial, -1, like.st_gid)
        partial.chmod(stat.S_IMODE(like.st_mode))
        partial.replace(target)
    except OSError as error:
        raise type(error)(f"{path} could not be written: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)
        stack.close()


def _try_to_lock(file: IO[bytes]) -> bool:
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _clear_partials(folder: Path, name: str) -> None:
    """Those that a killed writer left. A live one holds its file's lock."""
    for partial in folder.glob(f"{PARTIAL}{'?' * 16}-{glob.escape(name)}"):
        with suppress(OSError), partial.open("rb") as file:
            if _try_to_lock(file):
                partial.unlink()


def digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, "utf-8")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def check_output(path: Path, kinds: tuple[str, ...], source: Path) -> None:
    """Refuse a bad --out before any work is done."""
    if path.suffix.lower() not in kinds:
        raise InputError(f"{path} is not a kind of file that this command writes. Use {', '.join(kinds)}.")
    if path.exists() and (not path.is_file() or (source.exists() and path.samefile(source))):
        raise InputError(f"{path} is a folder, a device or the input itself. Choose another --out.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Choose another --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
