/* One web server that plays every host of a lesson, and counts the requests as facts. */
#ifndef TUI_LESSON_HOSTS_H
#define TUI_LESSON_HOSTS_H

#include <event2/event.h>

#include "core/util/json.h"
#include "tui/lesson/debrief.h"

struct hosts {
	const struct node *pages; /* By host, and then by path. */
	struct evhttp *server;
	struct lesson_facts *facts;
};

int hosts_check(const struct lesson *, struct error *);
json_t *hosts_routes(const struct lesson *); /* Returns the value of network.hosts. */
/* Moves the caller into an empty network namespace for good. Close the hosts even on failure. */
int hosts_open(struct hosts *, const struct lesson *, struct lesson_facts *, struct event_base *,
	       struct error *);
void hosts_close(struct hosts *);

#endif
