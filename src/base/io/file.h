/* Whole reads and writes. Those that return bool leave the cause of a failure in errno. */
#pragma once

#include "base/containers/buffer.h"

/* Replaces the contents of `out` with the file's, followed by a NUL that is not counted. */
bool file_read_at(int directory, const char *path, struct buffer *out);
/* The number that a file starts with, or `fallback`. */
int64_t file_read_number(const char *path, int64_t fallback);

/* False unless the file has all of those bytes. Its position stays as it is. */
MUST_USE bool file_read_range(int fd, uint64_t offset, void *out, size_t size);
MUST_USE bool file_write_all(int fd, struct bytes bytes);
/* All of `from`, whose position stays as it is. */
MUST_USE bool file_copy(int from, int to);
/* atomic_file_replace(), for those who need no message. */
MUST_USE bool file_replace(const char *path, struct bytes contents, unsigned int mode);

/* A private file with no name, under $TMPDIR or /tmp; -1 if there is no room for one. */
int file_open_scratch(void);

/* Opens it to read. It refuses all but regular files, without waking a device or a FIFO. */
int file_open_regular(const char *path, int flags);
/* `generation` may be 0. */
bool file_has_inode(int fd, uint64_t inode, uint64_t generation);
