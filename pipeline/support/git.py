"""The little that is asked of git: what is committed in a folder, and keeping a clone of a remote."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from pipeline.support.errors import CatalogError
from pipeline.support.stamps import digest

_TIMEOUT_SECONDS = 45  # Dagster gives a sensor 60.
_CREDENTIALS = re.compile(r"(?<=://)([^/]*)@")


def _git(folder: Path, *args: str, **env: str) -> str:
    # Under a hook, GIT_DIR and its kin would point every command at the user's repository.
    inherited = {
        key: value for key, value in os.environ.items() if not re.fullmatch("GIT_(DIR|WORK_TREE|INDEX_FILE)", key)
    }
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
    return os.fsdecode(done.stdout)


def head(folder: Path) -> str | None:
    """None outside a repository, and before its first commit."""
    try:
        return _git(folder, "rev-parse", "--verify", "HEAD").strip()
    except CatalogError:
        return None


def blobs(folder: Path, commit: str) -> dict[Path, str] | None:
    """The hash of each file below `folder` at a commit. None if the commit is gone."""
    try:
        entries = _git(folder, "ls-tree", "-r", "-z", "--end-of-options", commit).split("\0")[:-1]
    except CatalogError:
        return None
    return {folder / path: about.split()[-1] for about, path in (entry.split("\t", 1) for entry in entries)}


def commits(folder: Path) -> dict[Path, str]:
    """HEAD, for each file below `folder` that is as it was committed."""
    if not (commit := head(folder)):
        return {}
    edited = _git(folder, "diff-index", "--numstat", "--relative", "-z", "HEAD", "--", ".").split("\0")[:-1]
    return dict.fromkeys(
        (blobs(folder, commit) or {}).keys() - {folder / line.split("\t", 2)[2] for line in edited}, commit
    )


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
        url, branch, subfolder = self._parts
        self._clone.mkdir(parents=True, exist_ok=True)
        # Through the environment, the URL's credentials are in no file and no command line.
        config = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "remote.origin.url", "GIT_CONFIG_VALUE_0": url}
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
            remedy = "Check the URL, the branch and the network."
            raise CatalogError("CATALOG_SCHEMA_REPO", f"could not fetch: {said}", remedy) from None
        if not self.folder.is_dir():
            raise CatalogError("CATALOG_SCHEMA_REPO", f"the repository has no folder {subfolder}", "Mend the setting.")
