"""The seccomp filter: the system calls that a confined process may make. Any other fails with EPERM."""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
import signal
import socket
import termios
from collections.abc import Iterator
from contextlib import suppress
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
# These succeed and do nothing. Programs often raise their stack limit, which is already as high as it goes; a lowered
# CPU limit would bring a SIGKILL that looks like the host's; yielding and syncing would stall without using CPU time.
_IGNORED = ("setrlimit", "sched_yield", "fsync", "fdatasync")
# Their arguments lie in memory, where a filter cannot look. The C library falls back on the older call.
_UNKNOWN = ("clone3", "openat2", "renameat2")

_CLONE_THREAD = 0x100 | 0x400 | 0x10000  # with shared memory and descriptors
_CLONE_ESCAPES = 0x7E020000 | 0x8000  # new namespaces, or the runner as the parent
_MADVISE = (mmap.MADV_NORMAL, mmap.MADV_DONTNEED, 8)  # 8 is MADV_FREE
_FCNTL = (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL)
_IOCTL = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
# Never SIGKILL or SIGTERM: a process that dies of either was ended from outside, and is run again.
_OWN_SIGNALS = (0, signal.SIGINT, signal.SIGABRT, signal.SIGFPE, signal.SIGSEGV, signal.SIGALRM, signal.SIGUSR1)


@cache
def seccomp_filter(*, execute: bool, spawn: bool) -> bytes:
    """The BPF program, with `OWN_PID` where the process must put its id."""
    try:
        import pyseccomp as seccomp
    except (ImportError, RuntimeError, OSError) as error:
        raise NoSandbox(f"libseccomp does not load ({error}); install libseccomp2") from None

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    with suppress(OSError):  # libseccomp 2.5 can sort the rules into a tree, which the kernel loads faster
        rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)
    for action, name, *conditions in _rules(seccomp, execute=execute, spawn=spawn):
        if (number := seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)) >= 0:
            rules.add_rule(action, number, *conditions)
    with MemoryFile() as file:
        rules.export_bpf(file)
        return file.read()


def _rules(seccomp: Any, *, execute: bool, spawn: bool) -> Iterator[tuple[Any, ...]]:
    allow, ignore = seccomp.ALLOW, seccomp.ERRNO(0)

    def equal(index: int, value: int) -> Any:
        return seccomp.Arg(index, seccomp.EQ, value)

    def masked(index: int, mask: int, value: int) -> Any:
        return seccomp.Arg(index, seccomp.MASKED_EQ, mask, value)

    free = (*_FREE, *(_EXECUTING if execute or spawn else ()), *(_SPAWNING if spawn else ()))
    yield from ((allow, name) for name in free)
    yield from ((ignore, name) for name in _IGNORED)
    yield from ((seccomp.ERRNO(errno.ENOSYS), name) for name in _UNKNOWN)
    yield allow, "prlimit64", equal(0, 0), equal(2, 0)
    yield ignore, "prlimit64", equal(0, 0), seccomp.Arg(2, seccomp.NE, 0)
    if spawn:
        yield allow, "clone", masked(0, _CLONE_ESCAPES, 0)
    else:
        yield allow, "clone", masked(0, _CLONE_ESCAPES | _CLONE_THREAD, _CLONE_THREAD)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before ABI 3, Landlock lets O_TRUNC empty a file that is opened without asking to write.
        yield allow, name, masked(flags, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY)
        yield allow, name, masked(flags, os.O_ACCMODE, os.O_WRONLY)
        yield allow, name, masked(flags, os.O_ACCMODE, os.O_RDWR)
    # Shared anonymous memory can be kept while it is not resident in the process, where no limit would see it.
    yield allow, "mmap", masked(3, mmap.MAP_SHARED, 0)
    yield allow, "mmap", masked(3, mmap.MAP_ANONYMOUS, 0)
    yield from ((allow, "madvise", equal(2, advice)) for advice in _MADVISE)
    yield from ((allow, "fcntl", equal(1, request)) for request in _FCNTL)
    yield from ((allow, "ioctl", equal(1, request)) for request in _IOCTL)
    # asyncio needs a pair. Unlike a datagram socket, a connected stream cannot be aimed at another address.
    yield allow, "socketpair", equal(0, socket.AF_UNIX), masked(1, 0xF, socket.SOCK_STREAM)
    for number in _OWN_SIGNALS:
        yield allow, "kill", equal(0, OWN_PID), equal(1, number)
        yield allow, "tgkill", equal(0, OWN_PID), equal(2, number)
