#include "core/jail/jail.h"

#include <signal.h>
#include <sys/wait.h>

#include "core/base/channel.h"
#include "core/base/file.h"
#include "core/jail/init.h"
#include "core/jail/namespaces.h"

static int await_set_up(struct jail *jail, struct error *err)
{
	struct init_report report;

	if (channel_receive(jail->channel, &report, sizeof(report), jail->fds, JAIL_FDS) <= 0)
		return error_set(err, "init died while it built the jail");
	if (report.status < 0) {
		*err = report.error;
		return -1;
	}
	for (int i = 0; i < JAIL_ERRORS; i++)
		if (jail->fds[i] < 0)
			return error_set(err, "init's descriptors did not arrive; raise 'ulimit -n'");
	return file_set_nonblocking(jail->channel) < 0 ? error_errno(err, "talk to init") : 0;
}

int jail_start(struct jail *jail, const struct jail_spec *spec, struct error *err)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	int ends[2];

	*jail = (struct jail){ .channel = -1 };
	memset(jail->fds, -1, sizeof(jail->fds));
	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel to the jail");
	jail->init = namespaces_fork(err);
	if (jail->init == 0)
		init_run(spec, ends[1], uid, gid);
	close(ends[1]);
	jail->channel = ends[0];
	if (jail->init > 0 && await_set_up(jail, err) == 0)
		return 0;
	jail_close(jail);
	return error_wrap(err, "set up the jail");
}

void jail_signal(const struct jail *jail, int signal, bool everyone)
{
	struct init_order order;

	memset(&order, 0, sizeof(order));
	order.signal = signal;
	order.everyone = everyone;
	channel_send(jail->channel, &order, sizeof(order), NULL, 0);
}

void jail_kill(const struct jail *jail)
{
	if (jail->init > 0)
		kill(jail->init, SIGKILL);
}

int jail_finish(struct jail *jail)
{
	struct init_report report;
	bool reported = channel_receive(jail->channel, &report, sizeof(report), NULL, 0) > 0;

	/* The kernel ends every other process of a pid namespace before it lets its init go. */
	jail_kill(jail);
	if (jail->init > 0)
		TEMP_FAILURE_RETRY(waitpid(jail->init, NULL, 0));
	jail->init = 0;
	return reported && report.status >= 0 ? report.status : 128 + SIGKILL;
}

void jail_close(struct jail *jail)
{
	jail_finish(jail);
	close_fd(&jail->channel);
	for (int i = 0; i < JAIL_FDS; i++)
		close_fd(&jail->fds[i]);
}
