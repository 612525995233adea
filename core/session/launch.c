#include "core/session/launch.h"

#include "core/event/journal.h"
#include "core/ipc/payload.h"

#include <sys/socket.h>

int launch_start(const struct launch *launch, struct wire *wire, struct error *err)
{
	scoped_fd int message = payload_write(launch_schema(), launch);
	int ends[2];
	pid_t supervisor;

	if (message < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "open a connection to the supervisor");
	*wire = (struct wire){ .fd = ends[0] };
	/* Nobody waits for it: the client exits soon after the supervisor does, or long before. */
	supervisor = program_start("fumehood-supervisor", (int[]){ ends[1], message },
				   LAUNCH_FD_COUNT, environ, err);
	close(ends[1]);
	return supervisor < 0 ? -1 : 0;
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
	/* A `check` event follows only an exec that was not seen to succeed. */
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
