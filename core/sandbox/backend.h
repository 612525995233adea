/*
 * What a sandbox back end implements. Each operation is the function of the same name in sandbox.h.
 * To add a back end, give it a directory here, a value in enum isolation, and a row in sandbox.c.
 */
#ifndef CORE_SANDBOX_BACKEND_H
#define CORE_SANDBOX_BACKEND_H

#include "core/sandbox/sandbox.h"

struct sandbox_backend {
	/* The size of the back end's state, which starts with a struct sandbox and is zeroed. */
	size_t size;

	int (*start)(struct sandbox *, const struct sandbox_spec *, struct error *);
	int (*await_network)(struct sandbox *, struct error *);
	int (*await_root)(struct sandbox *, struct error *);
	void (*watch)(struct sandbox *, struct event_base *, struct watch_spec,
		      struct sandbox_hooks);
	int (*spawn)(struct sandbox *, const struct sandbox_command *, const struct winsize *,
		     int streams[3], struct error *);
	void (*finish_setup)(struct sandbox *);
	void (*signal)(struct sandbox *, int command, int signal);
	void (*freeze)(struct sandbox *, bool frozen);
	struct process_list (*usage)(const struct sandbox *);
	int (*socket)(struct sandbox *, int family);
	bool (*find_peer)(struct sandbox *, int socket, struct trap *);
	void (*kill)(struct sandbox *);
	void (*wait)(struct sandbox *);
	void (*unwatch)(struct sandbox *);
	void (*unmount)(struct sandbox *);

	bool (*trap_is_waiting)(const struct trap *);
	bool (*trap_has_process)(const struct trap *);
	void (*trap_hold)(struct trap *);
	void (*trap_read_environment)(const struct trap *, struct strlist *out);
	int (*trap_interpose)(struct trap *, struct interposition *, struct error *);
	void (*trap_allow)(struct trap *, int64_t seq);
	int (*trap_accept)(struct trap *, int *code);
	void (*trap_return)(const struct trap *, int code);
	void (*trap_tell)(const struct trap *, const char *line); /* The line is escaped already. */
	void (*trap_release)(struct trap *); /* Releases the trap's `state`, which is not NULL. */
};

extern const struct sandbox_backend namespace_backend;

#endif
