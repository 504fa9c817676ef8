"""Files that only their owner can read, from the moment that they exist."""

import os
import pwd
import stat
import tempfile
from pathlib import Path


def write_private(path: Path, content: str | bytes) -> None:
    """Replace the file whole, with mode 0600. Written by root, it goes to its folder's owner."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".")
    with os.fdopen(descriptor, "wb") as file:
        if os.geteuid() == 0:
            folder = path.parent.stat()
            os.fchown(descriptor, folder.st_uid, folder.st_gid)
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(descriptor)
    Path(partial).replace(path)


def make_folder_for(account: str, folder: Path) -> None:
    """A private folder, which root gives to a service's account if there is one."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if os.geteuid() == 0 and (user := _find(account)):
        os.chown(folder, user.pw_uid, user.pw_gid)


def obstacle_for(account: str, folder: Path) -> str | None:
    """Why that account cannot get into the folder, if it cannot."""
    user = _find(account)
    if user is None:
        return f"there is no account named {account} yet"
    groups = os.getgrouplist(account, user.pw_gid)
    for place in [*reversed(folder.parents), folder]:
        status = place.stat()
        needed = stat.S_IXGRP if status.st_gid in groups else stat.S_IXOTH
        if status.st_uid != user.pw_uid and not status.st_mode & needed:
            return f"{place} is closed to it"
    return None


def _find(account: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(account)
    except KeyError:
        return None
