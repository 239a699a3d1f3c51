"""Follows the symbolic links of an archive that is not unpacked, as a file system would."""

import posixpath

from pipeline.storage.archives.guard import Guard
from pipeline.storage.archives.index import Index
from pipeline.storage.archives.member import Member

_MAX_LINKS_IN_A_ROW = 40


class Links:
    def __init__(self, guard: Guard, index: Index) -> None:
        self.members: dict[str, Member] = {}
        """By path."""
        self._guard, self._index = guard, index

    def add(self, member: Member, path: str) -> None:
        if member.is_joined and self.members.get(path, member).target != member.target:
            raise self._guard.joined_twice(member)
        self.members[path] = member

    def targets(self) -> dict[str, str]:
        """The path that each link leads to in the end. Those that go round in a circle are left out."""
        for path, member in self.members.items():
            if self._is_stored(path) or "\0" in member.target:
                raise self._guard.refusal(member, "is a link, and also a file or folder")
        targets = {path: self._follow(path) for path in self.members}
        return {path: target for path, target in targets.items() if target is not None}

    def is_direct(self, path: str, target: str) -> bool:
        """Whether it names its target through no other link."""
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), self.members[path].target)) == target

    def _follow(self, path: str) -> str | None:
        reached: list[str] = []
        remaining, followed = path.split("/"), 0
        while remaining:
            name = remaining.pop(0)
            if name == "..":
                if not reached:
                    raise self._guard.leads_outside(self.members[path])
                reached.pop()
            elif link := self.members.get("/".join([*reached, name])):
                followed += 1
                if followed > _MAX_LINKS_IN_A_ROW:
                    return None
                if link.target.startswith("/"):
                    self._check_absolute(link)
                    reached = []
                remaining = link.target.split("/") + remaining
            elif name not in ("", "."):
                reached.append(name)
        return "/".join(reached)

    def _check_absolute(self, link: Member) -> None:
        """In an archive of absolute names, an absolute link to another member moves with it."""
        target = self._guard.inside(link, link.target)
        if not (link.name.startswith("/") and (target in self.members or self._is_stored(target))):
            raise self._guard.leads_outside(link)

    def _is_stored(self, path: str) -> bool:
        return path == "." or bool(self._index.entry(path)) or self._index.has_folder(f"{path}/")
