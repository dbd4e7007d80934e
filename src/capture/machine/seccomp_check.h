/* Finds out which system calls a seccomp filter would kill us for. */
#pragma once

/*
 * Under a seccomp filter, tries in a child each call that we can do without, and tells
 * base/system/seccomp.h of those that are fatal. It allocates nothing.
 */
void seccomp_check_calls(void);
