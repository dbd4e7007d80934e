/* The descriptors that we inherited are the job's. All of our own are CLOEXEC. */
#pragma once

#include <sys/types.h>

/*
 * With a standard descriptor closed, the next file that we open would take its number and get our
 * messages. The stand-ins fail on every write and close on exec, so a job still finds it closed.
 */
void descriptors_fill_standard(void);

/* If the job closes a pipe or a file that it has flock()ed, others must see that. */
void descriptors_drop_inherited(void);
/* Puts /dev/null in the place of one of the first three. */
void descriptors_drop_standard(int fd);

/* As fork(), but the child takes over our fcntl() locks, as a program that we exec'd would. */
pid_t descriptors_fork(void);
