/* How to find a file again that is not kept open, and to know that it has not changed. */
#pragma once

struct file_identity;

/* NULL if the file has no path. The caller frees it. */
struct file_identity *file_identity_of(int fd);
/* -1 if the file has gone or changed. */
int file_identity_open(const struct file_identity *identity);
