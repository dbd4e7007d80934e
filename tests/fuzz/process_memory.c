#include "process_memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "fuzz.h"

_Alignas(4096) uint8_t process_memory[MEMORY_SIZE];

/* The linker puts this in the place of process_vm_readv(). */
__typeof__(process_vm_readv) __wrap_process_vm_readv; /* NOLINT: the linker names it */

ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *local, /* NOLINT */
				size_t local_count, const struct iovec *remote, size_t remote_count,
				size_t flags)
{
	size_t done = 0;

	for (size_t i = 0; i < remote_count; done += remote[i++].iov_len) {
		size_t at = (size_t)remote[i].iov_base - MEMORY_ADDRESS;

		if (at > MEMORY_SIZE || remote[i].iov_len > MEMORY_SIZE - at) {
			errno = EFAULT;
			return done ? (ssize_t)done : -1;
		}
		REQUIRE(done + remote[i].iov_len <= local->iov_len);
		memcpy((char *)local->iov_base + done, process_memory + at, remote[i].iov_len);
	}
	return (ssize_t)done;
}

void flip_bits(struct bytes flips)
{
	for (size_t i = 0; i < flips.size && i < MEMORY_SIZE; i++)
		process_memory[i] ^= (uint8_t)flips.data[i];
}
