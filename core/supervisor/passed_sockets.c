#include "core/supervisor/passed_sockets.h"

#include <stdio.h>
#include <sys/un.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define CONNECT_MS 250 /* A connect waits only while the server's queue is full. */

/*
 * Returns 0 or an errno. The path had no symlink when it was checked, so one that has appeared
 * since is not followed.
 */
static int connect_to(int socket, const char *path)
{
	scoped_fd int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_fd int server = file_open_beneath(root, path + 1, O_PATH, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct stat status;
	int code;

	if (server < 0 || fstat(server, &status) < 0)
		return errno;
	if (!S_ISSOCK(status.st_mode))
		return ECONNREFUSED;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", FD_PATH(server));
	process_limit_wait(CONNECT_MS);
	code = connect(socket, (const struct sockaddr *)&address, sizeof(address)) < 0 ? errno : 0;
	process_limit_wait(0);
	return code == EINTR ? EAGAIN : code;
}

void passed_socket_connect(const struct mount_plan *plan, struct recorder *recorder,
			   struct trap *trap)
{
	const struct action *action = &trap->action;
	const struct mount_step *step = plan_step_at(plan, action->net.path);
	int code = connect_to(trap->socket, step->source);
	const struct socket_event event = { step->target, action->pid, action->command,
					    code ? strerror(code) : NULL };
	scoped_free char *key = xasprintf("socket %d %s", code, step->target);

	/* A failure is recorded once, because a client may be polling for its server to come up. */
	if ((!code || recorder_is_first(recorder, key)) &&
	    recorder_add(recorder, EVENT_OF(EVENT_SOCKET, .socket = event)) < 0) {
		shutdown(trap->socket, SHUT_RDWR);
		code = EPERM;
	}
	trap_return(trap, code);
	trap_free(trap);
}
