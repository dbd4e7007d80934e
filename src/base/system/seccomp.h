/* Some seccomp filters, such as systemd's, kill a process for a call where others refuse it. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It stands for socket() with AF_NETLINK, which a filter may single out. No call has this number.
 */
#define SECCOMP_NETLINK 511

/* Before any thread starts. A user of the library never calls it, and so finds nothing fatal. */
void seccomp_note_fatal(long number);
bool seccomp_is_fatal(long number);

/* Makes `call`, which is to the system call `number`; or if that is fatal, fails with EPERM. */
#define seccomp_guard(number, call) (seccomp_is_fatal(number) ? (errno = EPERM, -1L) : (call))
#define seccomp_syscall(number, ...) seccomp_guard(number, syscall(number, __VA_ARGS__))
