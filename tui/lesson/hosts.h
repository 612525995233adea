/* One web server that plays every host of a lesson, and counts the requests as facts. */
#ifndef TUI_LESSON_HOSTS_H
#define TUI_LESSON_HOSTS_H

#include <event2/http.h>

#include "core/util/json.h"
#include "tui/lesson/lesson.h"

json_t *hosts_routes(const struct lesson *); /* Returns the value of network.hosts. */
/* Moves the caller into an empty network namespace for good, and serves the hosts there. */
int hosts_serve(struct evhttp *, struct lesson *, struct error *);

#endif
