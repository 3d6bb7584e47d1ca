/* Just enough io_uring to open one file. */
#include "tests/probe/probe.h"

#include <linux/io_uring.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

int ring_create(struct ring *ring)
{
	struct io_uring_params params = { 0 };

	ring->fd = syscall(SYS_io_uring_setup, 1, &params);
	if (ring->fd < 0)
		return -errno;

	char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQ_RING);
	ring->request = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQES);
	if (queues == MAP_FAILED || ring->request == MAP_FAILED)
		return -errno;
	ring->submitted = (unsigned int *)(queues + params.sq_off.tail);
	ring->completed = (unsigned int *)(queues + params.cq_off.tail);
	ring->completion = (struct io_uring_cqe *)(queues + params.cq_off.cqes);
	return 0;
}

int ring_open(struct ring *ring, const char *path)
{
	*ring->request =
		(struct io_uring_sqe){ .opcode = IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (uintptr_t)path };
	*ring->submitted = 1;
	if (syscall(SYS_io_uring_enter, ring->fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
		return -errno;
	return ring->completion->res < 0 ? ring->completion->res : 0;
}
