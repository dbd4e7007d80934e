/*
 * Finds the innermost Java frame of a sample. A thread may be anywhere: in a frame that is half
 * built, in a stub that has none, or in C. So each place where that frame may be is tried, the
 * likeliest first, and the one from which a walk makes sense to its end is taken.
 */
#pragma once

#include "runtimes/jvm/vm.h"
#include "runtimes/jvm/walk.h"

enum runtime_reading jvm_walk_sample(struct jvm_walk *walk, struct jvm_thread *thread);
