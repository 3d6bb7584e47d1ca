/* Scope-bound ownership of memory, descriptors and streams. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define auto_free __attribute__((cleanup(cleanup_free)))
#define auto_close __attribute__((cleanup(close_fd)))
#define auto_fclose __attribute__((cleanup(cleanup_fclose)))
#define auto_closedir __attribute__((cleanup(cleanup_closedir)))

/* Moves a pointer out of its owner. */
#define take_ptr(owner)                                                                                      \
	({                                                                                                   \
		__typeof__(*(owner)) taken_ = *(owner);                                                      \
		*(owner) = NULL;                                                                             \
		taken_;                                                                                      \
	})

static inline int take_fd(int *owner)
{
	int fd = *owner;

	*owner = -1;
	return fd;
}

/* Closes `*fd` if it is open, and keeps errno. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(take_fd(fd));
	errno = saved;
}

static inline void cleanup_free(void *owner)
{
	free(*(void **)owner);
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void cleanup_closedir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}
