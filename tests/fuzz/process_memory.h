/* The memory of the process that a runtime's reader is given. Nothing else of it can be read. */
#pragma once

#include "base/core.h"

#define MEMORY_ADDRESS 0x40000
#define MEMORY_SIZE 16384

extern uint8_t process_memory[MEMORY_SIZE];

void flip_bits(struct bytes flips);
