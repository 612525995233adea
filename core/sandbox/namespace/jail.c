#include "core/sandbox/namespace/jail.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "core/sandbox/namespace/init.h"
#include "core/sandbox/namespace/namespaces.h"
#include "core/sandbox/namespace/seccomp.h"
#include "core/util/channel.h"
#include "core/util/file.h"

/* A message that init left unread resets the channel, which reads as its end before the report. */
static int receive_report(const struct jail *jail, struct init_report *report, int *fds,
			  size_t count)
{
	int got = channel_receive(jail->channel, report, sizeof(*report), fds, count);

	return got ? got : channel_receive(jail->channel, report, sizeof(*report), fds, count);
}

static int await_stage(struct jail *jail, enum jail_fd first, enum jail_fd end, struct error *err)
{
	struct init_report report;

	if (receive_report(jail, &report, jail->fds + first, end - first) <= 0)
		return error_set(err, "init died while it built the jail");
	if (report.status < 0) {
		*err = report.error;
		return -1;
	}
	for (enum jail_fd i = first; i < end; i++)
		if (jail->fds[i] < 0)
			return error_set(err,
					 "init's descriptors did not arrive; raise 'ulimit -n'");
	return 0;
}

static int abandon(struct jail *jail, struct error *err)
{
	jail_close(jail);
	namespaces_blame_apparmor(err);
	return error_wrap(err, "set up the jail");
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
	if (jail->init > 0 && uid == 0) {
		bool is_mapped = namespaces_map_nobody(jail->init);

		channel_send(jail->channel, &is_mapped, sizeof(is_mapped), NULL, 0);
	}
	return jail->init < 0 ? abandon(jail, err) : 0;
}

int jail_send_filter(struct jail *jail, const struct jail_spec *spec, struct error *err)
{
	if (seccomp_filter_compile(&jail->filter, spec, err) < 0)
		return abandon(jail, err);
	/* If this is lost, init has failed, and its report says why. */
	channel_send(jail->channel, &jail->filter, sizeof(jail->filter), NULL, 0);
	return await_stage(jail, JAIL_DNS, JAIL_ROOT, err) < 0 ? abandon(jail, err) : 0;
}

int jail_await(struct jail *jail, struct error *err)
{
	if (await_stage(jail, JAIL_ROOT, JAIL_FDS, err) < 0)
		return abandon(jail, err);
	return file_set_nonblocking(jail->channel) < 0 ? error_errno(err, "talk to init") : 0;
}

static void add_words(struct buffer *out, const struct strlist *words)
{
	for (size_t i = 0; i < words->count; i++)
		buffer_add(out, words->items[i], strlen(words->items[i]) + 1);
}

static int order_start(const struct jail *jail, const struct strlist *argv,
		       const struct strlist *environment, const int inner[3])
{
	const struct init_order order = { .command = jail->next_command };
	scoped_fd int file = memfd_create("argv", MFD_CLOEXEC);
	scoped_buffer words = { 0 };

	add_words(&words, environment);
	buffer_add_byte(&words, '\0');
	add_words(&words, argv);
	if (file < 0 || file_write_all(file, words.data, words.length) < 0)
		return -1;
	return channel_send(jail->channel, &order, sizeof(order),
			    (int[]){ inner[0], inner[1], inner[2], file }, 4);
}

int jail_run(struct jail *jail, const struct strlist *argv, const struct strlist *environment,
	     const struct winsize *size, int outer[3], struct error *err)
{
	struct streams streams;
	int result = 0;

	if (streams_open(&streams, jail->fds[JAIL_ROOT], size) < 0)
		result = error_errno(err, "open the command's %s", size ? "terminal" : "pipes");
	else if (order_start(jail, argv, environment, streams.inner) < 0)
		result = error_errno(err, "start the command");
	streams_close(streams.inner);
	if (result < 0)
		streams_close(streams.outer);
	memcpy(outer, streams.outer, sizeof(streams.outer));
	return result < 0 ? -1 : jail->next_command++;
}

bool jail_next_end(const struct jail *jail, int *command, int *status)
{
	struct init_report report;
	int got = receive_report(jail, &report, NULL, 0);

	*command = got > 0 ? report.command : 0;
	*status = got > 0 ? report.status : 128 + SIGKILL;
	return got >= 0 || errno != EAGAIN;
}

void jail_signal(const struct jail *jail, int command, int signal)
{
	const struct init_order order = { command, signal };

	channel_send(jail->channel, &order, sizeof(order), NULL, 0);
}

int jail_socket(const struct jail *jail, int family)
{
	int socket = -1;

	if (channel_send(jail->fds[JAIL_SOCKETS], &family, sizeof(family), NULL, 0) == 0)
		channel_receive(jail->fds[JAIL_SOCKETS], &family, sizeof(family), &socket, 1);
	return socket;
}

void jail_kill(const struct jail *jail)
{
	if (jail->init > 0)
		kill(jail->init, SIGKILL);
}

void jail_finish(struct jail *jail)
{
	/* The kernel ends every other process of a pid namespace before it lets its init go. */
	jail_kill(jail);
	if (jail->init > 0)
		TEMP_FAILURE_RETRY(waitpid(jail->init, NULL, 0));
	jail->init = 0;
}

void jail_close(struct jail *jail)
{
	jail_finish(jail);
	close_fd(&jail->channel);
	for (int i = 0; i < JAIL_FDS; i++)
		close_fd(&jail->fds[i]);
}
