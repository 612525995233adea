/*
 * Runs a command under the jail's filter, and lets each trapped call go on at once, unread. That is
 * the least that any supervisor can cost. It confines nothing.
 */
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/sandbox/namespace/jail_filter.h"
#include "core/util/channel.h"
#include "core/util/process.h"

static _Noreturn void run(int channel, char **argv)
{
	static const struct mount_plan plan;
	struct seccomp_filter filter;
	struct error err;
	int traps;

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (jail_filter_compile(&filter,
				&(struct sandbox_spec){ .plan = &plan, .trap_writes = true }, false,
				&err) == 0 &&
	    (traps = seccomp_filter_listen(&filter, &err)) >= 0) {
		if (channel_send(channel, "", 1, &traps, 1) == 0)
			execvp(*argv, argv);
		error_errno(&err, "run %s", *argv);
	}
	fprintf(stderr, "%s\n", err.message);
	_exit(1);
}

static void allow_next(int traps)
{
	struct seccomp_notif notice = { 0 };

	if (ioctl(traps, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0)
		ioctl(traps, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = notice.id,
						    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
}

int main(int count, char **argv)
{
	struct pollfd ready[2] = { { .events = POLLIN }, { .events = POLLIN } };
	int ends[2], status;
	pid_t child;
	char byte;

	if (count < 2 || channel_open(ends) < 0 || (child = fork()) < 0)
		return 1;
	if (child == 0)
		run(ends[1], argv + 1);
	close(ends[1]);
	if (channel_receive(ends[0], &byte, 1, &ready[0].fd, 1) <= 0 ||
	    (ready[1].fd = pidfd_open(child, 0)) < 0)
		return 1;
	jail_filter_wake_in_place(ready[0].fd);
	while (poll(ready, 2, -1) > 0 && !ready[1].revents)
		if (ready[0].revents & POLLIN)
			allow_next(ready[0].fd);
	return waitpid(child, &status, 0) < 0 ? 1 : process_exit_code(status);
}
