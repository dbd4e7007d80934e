/* The descriptors that we inherited are the job's. All of our own are CLOEXEC. */
#pragma once

#include <sys/types.h>

/* If the job closes a pipe or a file that it has flock()ed, others must see that. */
void descriptors_drop_inherited(void);

/* As fork(), but the child takes over our fcntl() locks, as a program that we exec'd would. */
pid_t descriptors_fork(void);
