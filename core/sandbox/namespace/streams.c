#include "core/sandbox/namespace/streams.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <termios.h>

#include "core/util/file.h"

static int open_terminal(struct streams *streams, int root, const struct winsize *size)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	int master = streams->outer[0] = file_open_beneath(root, "dev/pts/ptmx", flags, 0);
	struct statfs system;
	struct termios modes;

	if (master < 0 || fstatfs(master, &system) < 0)
		return -1;
	errno = ENOTTY;
	if (system.f_type != DEVPTS_SUPER_MAGIC || ioctl(master, TIOCSPTLCK, &(int){ 0 }) < 0 ||
	    ioctl(master, TIOCSWINSZ, size) < 0 ||
	    (streams->outer[1] = fcntl(master, F_DUPFD_CLOEXEC, 3)) < 0)
		return -1;
	for (int stream = 0; stream < 3; stream++)
		if ((streams->inner[stream] = ioctl(master, TIOCGPTPEER, flags)) < 0)
			return -1;
	if (tcgetattr(master, &modes) < 0)
		return -1;
	modes.c_iflag |= IUTF8;
	return tcsetattr(master, TCSANOW, &modes);
}

int streams_open(struct streams *streams, int root, const struct winsize *size)
{
	memset(streams, -1, sizeof(*streams));
	if (size)
		return open_terminal(streams, root, size);
	for (int stream = 0; stream < 3; stream++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return -1;
		streams->inner[stream] = ends[stream != 0];
		streams->outer[stream] = ends[stream == 0];
	}
	return 0;
}

void streams_close(int ends[3])
{
	for (int stream = 0; stream < 3; stream++)
		close_fd(&ends[stream]);
}
