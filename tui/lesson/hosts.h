/* The web server that stands for every host of a lesson, and notes what reaches it. */
#ifndef TUI_LESSON_HOSTS_H
#define TUI_LESSON_HOSTS_H

#include <event2/event.h>

#include "core/util/json.h"
#include "tui/lesson/lesson.h"

struct mock_request {
	const char *method;
	char *host, *path, *headers, *body;
};

struct hosts {
	const struct node *pages; /* By host, and then by path. */
	struct evhttp *server;
	struct mock_request *requests;
	size_t request_count, bytes;
	bool overflowed; /* Some requests were not noted. */
};

int hosts_check(const struct lesson *, struct error *);
json_t *hosts_routes(const struct lesson *); /* For network.hosts of a profile. */
/* Moves the caller into a network that has nothing else, for good. Always close the hosts. */
int hosts_open(struct hosts *, const struct lesson *, struct event_base *, struct error *);
void hosts_close(struct hosts *);

#endif
