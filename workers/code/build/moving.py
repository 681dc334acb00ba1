"""A `rename` for C and C++ programs where Landlock refuses to move a file to another folder, as before Linux 5.19."""

# This is both C and C++. The program's own symbol also takes the place of the C library's in libstdc++.
SOURCE = """\
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int move_file(const char *source, const char *target) {
    char block[4096];
    int from = open(source, O_RDONLY), to = from < 0 ? -1 : open(target, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    ssize_t size = -1;
    while (to >= 0 && (size = read(from, block, sizeof block)) > 0 && write(to, block, size) == size) {}
    if (from >= 0) close(from);
    if (to >= 0) close(to);
    return size ? -1 : unlink(source);
}

static int move_any(const char *source, const char *target) {
    DIR *folder = opendir(source);
    if (!folder) return move_file(source, target);
    int failed = (rmdir(target) && errno != ENOENT) || mkdir(target, 0777);
    for (struct dirent *entry; !failed && (entry = readdir(folder));) {
        char from[PATH_MAX], to[PATH_MAX];
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        snprintf(from, sizeof from, "%s/%s", source, entry->d_name);
        snprintf(to, sizeof to, "%s/%s", target, entry->d_name);
        failed = move_any(from, to);
    }
    closedir(folder);
    return failed ? -1 : rmdir(source);
}

__attribute__((weak)) int rename(const char *source, const char *target) {
    if (!renameat(AT_FDCWD, source, AT_FDCWD, target)) return 0;
    return errno == EXDEV ? move_any(source, target) : -1;
}
"""
