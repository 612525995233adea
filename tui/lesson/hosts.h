/* The web server that stands for every host of a lesson, and notes what reaches it. */
#ifndef TUI_LESSON_HOSTS_H
#define TUI_LESSON_HOSTS_H

#include <event2/event.h>

#include "core/util/json.h"
#include "tui/lesson/lesson.h"

struct hosts {
	const struct node *pages; /* By host, and then by path. */
	struct evhttp *server;
	json_t *requests; /* Each has host, method, path, headers and body. */
	size_t bytes;
	bool overflowed; /* Some requests were not noted. */
};

int hosts_check(const struct lesson *, struct error *);
json_t *hosts_routes(const struct lesson *); /* For network.hosts of a profile. */
/* Moves the caller into a network that has nothing else, for good. Always close the hosts. */
int hosts_open(struct hosts *, const struct lesson *, struct event_base *, struct error *);
void hosts_close(struct hosts *);

#endif
