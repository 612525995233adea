#include "tui/cli/demo_host.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>

#include "core/base/process.h"

static void on_request(struct evhttp_request *request, void *context UNUSED)
{
	evbuffer_add_printf(evhttp_request_get_output_buffer(request),
			    "Retry at most three times, and wait longer each time.\n");
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static _Noreturn void serve(int listener)
{
	struct event_base *loop;
	struct evhttp *server;

	signal(SIGPIPE, SIG_IGN);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || process_keep_fds(&listener, 1) < 0 ||
	    !(loop = event_base_new()) || !(server = evhttp_new(loop)) ||
	    evhttp_accept_socket(server, listener) < 0)
		_exit(1);
	evhttp_set_gencb(server, on_request, NULL);
	_exit(event_base_dispatch(loop) < 0);
}

int demo_host_start(struct error *err)
{
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(DEMO_HOST_PORT),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	scoped_fd int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	pid_t child;

	if (listener < 0 ||
	    bind(listener, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, SOMAXCONN) < 0 || (child = fork()) < 0)
		return error_errno(err, "start the demo's web server");
	if (child == 0)
		serve(listener);
	return 0;
}
