#pragma once

/*
 * Under a seccomp filter, tries in a child each call that we can do without, and tells
 * base/seccomp.h of those that are fatal. It allocates nothing.
 */
void seccomp_survey(void);
