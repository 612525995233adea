#include "core/session/launch.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "core/supervisor/supervisor.h"
#include "core/util/file.h"
#include "core/util/process.h"
#include "core/util/progress.h"

const char *const ask_names[] = { "deny", "allow", "wait", NULL };

static _Noreturn void detach(const struct launch *launch, int client)
{
	if (setsid() < 0 || process_keep_fds(&client, 1) < 0)
		_exit(125);
	process_reset_signals();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	progress_listen(NULL, NULL);
	/* Each event frees many small blocks, and the next would have to gather the fast bins. */
	mallopt(M_MXFAST, 0);
	supervisor_run(launch, client);
}

int launch_start(const struct launch *launch, struct wire *wire, struct error *err)
{
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "open a connection to the supervisor");
	*wire = (struct wire){ .fd = ends[0] };
	child = fork();
	if (child == 0)
		detach(launch, ends[1]);
	close_fd(&ends[1]);
	/* It is never waited for: the client ends soon after it does, or long before. */
	return child < 0 ? error_errno(err, "start the supervisor") : 0;
}

enum launch_outcome launch_outcome(const struct session *session, off_t journal_from)
{
	static const bool is_routine[EVENT_TYPE_COUNT] = { [EVENT_START] = true,
							   [EVENT_LIMITS] = true,
							   [EVENT_NOTICE] = true,
							   [EVENT_EXIT] = true,
							   [EVENT_END] = true };
	struct error ignored;
	scoped_journal_walk walk = journal_walk(session->dir, &ignored);
	size_t allowed = 0, unconfirmed = 0, denied = 0;

	if (walk.result == 0)
		lseek(walk.reader.lines.fd, journal_from, SEEK_SET);
	/* An exec that was seen to succeed has no check. One that fails may exit before it is seen.
	 */
	while (journal_step(&walk)) {
		if (walk.event->type == EVENT_EXEC)
			++*(walk.event->decision.verdict == RECORDED_ALLOW ? &allowed : &denied);
		else if (walk.event->type == EVENT_CHECK)
			unconfirmed++;
		else if (!is_routine[walk.event->type])
			return LAUNCH_RAN;
	}
	if (allowed > unconfirmed ||
	    (walk.result < 0 && faccessat(session->dir, JOURNAL_FILE, F_OK, 0) == 0))
		return LAUNCH_RAN;
	return denied ? LAUNCH_DENIED : LAUNCH_NOTHING_RAN;
}
