/* Receives the jail's seccomp notifications, and passes those that are actions to the hooks. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_WATCH_H
#define CORE_SANDBOX_NAMESPACE_TRAP_WATCH_H

#include "core/sandbox/namespace/jail.h"

struct watch *watch_new(struct event_base *, struct jail *, struct watch_spec);
void watch_pause(struct watch *, bool paused); /* Stops every traced thread. */
/* Reaps the traced threads of a jail that was killed. Its init cannot end before that. */
void watch_stop_tracing(struct watch *);
void watch_stop(struct watch *); /* Reports the last exits of a jail that is gone. */
void watch_free(struct watch *);

/* The trap operations of struct sandbox_backend. */
bool watch_is_waiting(const struct trap *);
bool watch_has_process(const struct trap *);
void watch_hold(struct trap *);
void watch_allow(struct trap *, int64_t seq);
void watch_return(const struct trap *, int code);
void watch_tell(const struct trap *, const char *line);
void watch_release(struct trap *);

#endif
