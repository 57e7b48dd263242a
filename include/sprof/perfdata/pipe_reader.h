/*
 * Lets a recorder detect that sprof is reading its pipe, so that warnings about the recording are
 * printed once, by the reader. The reader locks one byte of the pipe at an offset that no other
 * program uses.
 */
#pragma once

#include <sprof/base/types.h>

#include <fcntl.h>

#define PIPE_READER_BYTE 0x7370726f66 /* "sprof" */

/* The lock lasts until the pipe is closed. If it fails, warnings merely come twice. */
static inline void pipe_reader_announce(int fd)
{
	fcntl(fd, F_OFD_SETLK,
	      &(struct flock){ .l_type = F_RDLCK, .l_start = PIPE_READER_BYTE, .l_len = 1 });
}

static inline bool pipe_reader_is_sprof(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = PIPE_READER_BYTE, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_RDLCK &&
	       lock.l_start == PIPE_READER_BYTE;
}
