"""The little that is asked of git: what is committed in a folder, and keeping a clone of a remote."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import digest

_TIMEOUT_SECONDS = 45  # Dagster gives a sensor 60.
# Under a hook, these would point every command at the user's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_LINK_MODE = "120000"
_CREDENTIALS = re.compile(r"(?<=://)([^/]*)@")
# In `https://me:a/b@host` the slash ends the host. Git then finds no password to hide, and quotes the URL whole.
_UNESCAPED_PASSWORD = re.compile(r"://[^/@#\[]*:(?![0-9]+/)[^@/#?]*[/#?][^@]*@")
_AT_AFTER_HOST = re.compile(r"://[^/]+/.*@")  # As in `https://me:12/ab@host`, where 12 passes for a port.


def _git(folder: Path, *args: str, **env: str) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *args],
            env=inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"} | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CatalogError(folder, f"git did not answer: {error}") from None
    if done.returncode:
        raise CatalogError(folder, " ".join(done.stderr.decode(errors="replace").split()))
    return done.stdout


def _records(folder: Path, *args: str) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(_git(folder, *args)).split("\0")[:-1]


def head(folder: Path) -> str | None:
    """None outside a repository, and before its first commit. Raises if git refuses the repository."""
    real = folder.resolve()
    if not real.is_dir() or not any((parent / ".git").exists() for parent in (real, *real.parents)):
        return None
    return _git(folder, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--").decode().strip() or None


def _tree(folder: Path, commit: str) -> Iterator[tuple[Path, str, str]]:
    """The path, type and hash of everything below `folder`. A submodule's type is `commit`."""
    for record in _records(folder, "ls-tree", "-r", "-z", "--end-of-options", commit):
        about, name = record.split("\t", 1)
        mode, kind, content_hash = about.split()
        if mode != _LINK_MODE:  # What a link points to is not committed with it.
            yield folder / name, kind, content_hash


def heads(folder: Path) -> dict[Path, str]:
    """HEAD of the folder's repository, and of each submodule that is checked out below it."""
    if not (commit := head(folder)):
        return {}
    found = {folder: commit}
    for path, kind, _ in _tree(folder, commit):
        if kind == "commit" and (path / ".git").exists():
            found |= heads(path)
    return found


def blobs(folder: Path, commit: str) -> dict[Path, str] | None:
    """The hash of each file below `folder` at a commit. None if the repository has no such commit."""
    try:
        return {path: content_hash for path, kind, content_hash in _tree(folder, commit) if kind == "blob"}
    except CatalogError:
        return None


def content(file: Path, commit: str) -> bytes | None:
    """None if the commit is gone, or does not hold the file."""
    content_hash = (blobs(file.parent, commit) or {}).get(file)
    return _git(file.parent, "cat-file", "blob", content_hash) if content_hash else None


def commits(folder: Path) -> dict[Path, str]:
    """HEAD, for each file below `folder` that is as it was committed. Nothing is known where git refuses."""
    found: dict[Path, str] = {}
    with suppress(CatalogError):
        for checkout, commit in heads(folder).items():
            changes = _records(checkout, "diff-index", "--numstat", "--relative", "-z", commit, "--", ".")
            edited = {checkout / change.split("\t", 2)[2] for change in changes}
            found |= {file: commit for file in blobs(checkout, commit) or {} if file not in edited}
    return found


def _with_setting(key: str, value: str) -> dict[str, str]:
    """The variables that add a setting to those which the user has given git in the same way."""
    given = os.environ.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() else 0
    return {"GIT_CONFIG_COUNT": str(count + 1), f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}


@dataclass(frozen=True)
class Remote:
    """`URL`, `URL#branch`, `URL#branch:subfolder` or `URL#:subfolder`, cloned below `home`."""

    address: str
    home: Path

    @property
    def _parts(self) -> tuple[str, str, str]:
        url, _, rest = self.address.partition("#")
        branch, _, subfolder = rest.partition(":")
        return url if ":" in url else os.path.abspath(url), branch or "HEAD", subfolder.strip("/")

    @property
    def _clone(self) -> Path:
        return self.home / digest(_CREDENTIALS.sub("", self._parts[0]), self._parts[1])[:16]

    @property
    def folder(self) -> Path:
        return self._clone / self._parts[2]

    def sync(self) -> None:
        """Makes the clone equal to the remote's branch, whatever became of its history."""
        if _UNESCAPED_PASSWORD.search(self.address):
            remedy = "Write them as %2F, %23 and %3F."
            raise CatalogError("CATALOG_SCHEMA_REPO", "its password holds a /, # or ?", remedy)
        url, branch, subfolder = self._parts
        self._clone.mkdir(parents=True, exist_ok=True)
        # Through the environment, the URL's credentials are in no file and no command line.
        config = _with_setting("remote.origin.url", url)
        try:
            with FileLock(self._clone.with_suffix(".lock")):
                _git(self._clone, "init", "--quiet")
                for stale in (self._clone / ".git").glob("*.lock"):  # Only a killed git leaves one under our lock.
                    stale.unlink()
                _git(self._clone, "fetch", "--quiet", "--depth=1", "--no-tags", "origin", f"+{branch}:", **config)
                _git(self._clone, "-c", "core.symlinks=false", "reset", "--quiet", "--hard", "FETCH_HEAD")
        except CatalogError as error:
            said = _CREDENTIALS.sub("", error.fault)
            for secret in re.findall("[^:]+", "".join(_CREDENTIALS.findall(url))):
                said = said.replace(secret, "***").replace(unquote(secret), "***")
            if _AT_AFTER_HOST.search(url):
                said = "git's answer is not shown, since it may quote a password. Write a / in one as %2F"
            remedy = "Check the URL, the branch and the network."
            raise CatalogError("CATALOG_SCHEMA_REPO", f"could not fetch: {said}", remedy) from None
        if not self.folder.is_dir():
            raise CatalogError("CATALOG_SCHEMA_REPO", f"the repository has no folder {subfolder}", "Mend the setting.")
