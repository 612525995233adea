#include "core/session/launch.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "core/base/process.h"
#include "core/base/progress.h"
#include "core/session/supervisor.h"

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
