/* Receives the jail's seccomp notifications, and passes those that are actions to the hooks. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_WATCH_H
#define CORE_SANDBOX_NAMESPACE_TRAP_WATCH_H

#include "core/sandbox/namespace/jail.h"

void watch_begin(struct jail *, struct event_base *); /* The spec and the hooks must be set. */
void watch_attribute(struct trap *, const struct process *);
bool watch_find_peer(struct sandbox *, int socket, struct trap *);

/* The trap operations of struct sandbox_backend. */
bool watch_is_waiting(const struct trap *);
bool watch_has_process(const struct trap *);
void watch_hold(struct trap *);
void watch_read_environment(const struct trap *, struct strlist *out);
void watch_allow(struct trap *, int64_t seq);
void watch_return(const struct trap *, int code);
void watch_tell(const struct trap *, const char *line);
void watch_release(struct trap *);

#endif
