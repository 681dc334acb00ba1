"""The seccomp filters: the system calls that a confined process may make. Any other fails with EPERM.

Loading a filter costs in proportion to its length. So the long allow-list is loaded once, by the runner, and each child
adds a short filter that takes away what only the runner needs.
"""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
import signal
import socket
import termios
from collections.abc import Iterator
from functools import cache
from typing import Any

from workers.sandbox.errors import NoSandbox
from workers.sandbox.inside.confine import OWN_PID
from workers.sandbox.memory_file import MemoryFile

_FREE = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 ftruncate
    stat fstat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents getdents64
    getcwd chdir fchdir umask creat mkdir mkdirat rmdir unlink unlinkat rename renameat
    brk munmap mremap mprotect msync
    futex set_robust_list set_tid_address rseq arch_prctl exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack pause
    alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait sendto recvfrom getsockname
    getpid gettid getppid getpgrp getuid geteuid getgid getegid getgroups getrlimit getrusage
    getrandom uname sysinfo getcpu sched_getaffinity
""".split()  # noqa: SIM905
_SPAWNING = ("fork", "vfork", "wait4", "waitid")
_EXECUTING = ("execve", "execveat")
_RUNNER_ONLY = ("recvmsg", "setpgid", "prctl", "landlock_restrict_self", "fchmodat")
# These succeed and do nothing: yielding and syncing would stall without using CPU time.
_IGNORED = ("sched_yield", "fsync", "fdatasync", "setrlimit", "flock")
# File locks, which sqlite takes, do the same. A real one on a library could block a process of the host.
_LOCKING = (fcntl.F_SETLK, fcntl.F_SETLKW)
# `shutil.copy2` goes on if a file system has no extended attributes, but not if it is refused them.
_LISTING_ATTRIBUTES = ("listxattr", "llistxattr", "flistxattr")
# Their arguments lie in memory, where a filter cannot look. The C library falls back on the older call.
_UNKNOWN = ("clone3", "openat2", "renameat2")
# Older libseccomp lacks these names. Calls this new have one number on every architecture.
_NUMBERS = {"clone3": 435, "close_range": 436, "openat2": 437, "faccessat2": 439, "landlock_restrict_self": 446}

_CLONE_THREAD, _CLONE_FILES = 0x10000, 0x400
_CLONE_ESCAPES = 0x7E020000 | 0x8000  # new namespaces, or the runner as the parent
_MADVISE = (mmap.MADV_NORMAL, mmap.MADV_DONTNEED, 8)  # 8 is MADV_FREE
_FCNTL = (
    fcntl.F_DUPFD,
    fcntl.F_DUPFD_CLOEXEC,
    fcntl.F_GETFD,
    fcntl.F_SETFD,
    fcntl.F_GETFL,
    fcntl.F_SETFL,
    fcntl.F_GETLK,
)
_IOCTL = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
# A process that one of these ends or suspends is not blamed, and is run again. So it may not send them to itself.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)

_Rules = Iterator[tuple[Any, ...]]


@cache
def runner_filter() -> bytes:
    return _export(_seccomp().ERRNO(errno.EPERM), _runner_rules())


@cache
def child_filter(*, execute: bool, spawn: bool) -> bytes:
    """The BPF program, with `OWN_PID` where the process must put its id."""
    return _export(_seccomp().ALLOW, _child_rules(execute=execute, spawn=spawn))


def _runner_rules() -> _Rules:
    seccomp = _seccomp()
    allow = seccomp.ALLOW
    yield from ((allow, name) for name in (*_FREE, *_SPAWNING, *_EXECUTING, *_RUNNER_ONLY, "kill", "tgkill"))
    yield from ((seccomp.ERRNO(0), name) for name in _IGNORED)
    yield from ((seccomp.ERRNO(errno.ENOSYS), name) for name in _UNKNOWN)
    yield allow, "prlimit64", _equal(0, 0)
    yield allow, "clone", _masked(0, _CLONE_ESCAPES, 0)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before ABI 3, Landlock lets O_TRUNC empty a file that is opened without asking to write.
        yield allow, name, _masked(flags, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY)
        yield allow, name, _masked(flags, os.O_ACCMODE, os.O_WRONLY)
        yield allow, name, _masked(flags, os.O_ACCMODE, os.O_RDWR)
    # Shared anonymous memory can be kept while it is not resident in the process, where no limit would see it.
    yield allow, "mmap", _masked(3, mmap.MAP_SHARED, 0)
    yield allow, "mmap", _masked(3, mmap.MAP_ANONYMOUS, 0)
    yield from ((allow, "madvise", _equal(2, advice)) for advice in _MADVISE)
    yield from ((allow, "fcntl", _equal(1, request)) for request in _FCNTL)
    yield from ((seccomp.ERRNO(0), "fcntl", _equal(1, request)) for request in _LOCKING)
    yield from ((seccomp.ERRNO(errno.ENOTSUP), name) for name in _LISTING_ATTRIBUTES)
    yield from ((allow, "ioctl", _equal(1, request)) for request in _IOCTL)
    # asyncio needs a pair. Unlike a datagram socket, a connected stream cannot be aimed at another address.
    yield allow, "socketpair", _equal(0, socket.AF_UNIX), _masked(1, 0xF, socket.SOCK_STREAM)


def _child_rules(*, execute: bool, spawn: bool) -> _Rules:
    seccomp = _seccomp()
    deny = seccomp.ERRNO(errno.EPERM)
    yield from ((deny, name) for name in _RUNNER_ONLY)
    if not (execute or spawn):
        yield from ((deny, name) for name in _EXECUTING)
    if not spawn:
        yield from ((deny, name) for name in _SPAWNING)
        yield from ((deny, "clone", _masked(0, flag, 0)) for flag in (_CLONE_THREAD, _CLONE_FILES))
    # Programs often raise their stack limit, which is already as high as it goes. A lowered CPU limit would bring a
    # SIGKILL that looks like the host's. So setting a limit succeeds and does nothing.
    yield seccomp.ERRNO(0), "prlimit64", _equal(0, 0), seccomp.Arg(2, seccomp.NE, 0)
    for name, position in (("kill", 1), ("tgkill", 2)):
        yield deny, name, seccomp.Arg(0, seccomp.NE, OWN_PID)
        # The kernel reads only the low half of the register.
        yield from ((deny, name, _masked(position, 0xFFFFFFFF, number)) for number in _FROM_OUTSIDE)


def _export(default: int, rules: _Rules) -> bytes:
    seccomp = _seccomp()
    program = seccomp.SyscallFilter(default)
    program.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    for action, name, *conditions in rules:
        number = _NUMBERS.get(name) or seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)
        if number >= 0:
            program.add_rule(action, number, *conditions)
    with MemoryFile() as file:
        program.export_bpf(file)
        return file.read()


def _equal(index: int, value: int) -> Any:
    return _seccomp().Arg(index, _seccomp().EQ, value)


def _masked(index: int, mask: int, value: int) -> Any:
    return _seccomp().Arg(index, _seccomp().MASKED_EQ, mask, value)


def _seccomp() -> Any:
    try:
        import pyseccomp
    except (ImportError, RuntimeError, OSError) as error:
        raise NoSandbox(f"libseccomp does not load ({error}); install libseccomp2") from None
    return pyseccomp
