#include "core/sandbox/sandbox.h"

#include "core/sandbox/backend.h"
#include "core/util/escape.h"

static const struct sandbox_backend *const backends[] = {
	[ISOLATION_NAMESPACE] = &namespace_backend,
};

int sandbox_start(struct sandbox **out, const struct sandbox_spec *spec, struct error *err)
{
	const struct sandbox_backend *backend = backends[spec->isolation];

	*out = xcalloc(1, backend->size);
	**out = (struct sandbox){ backend,    .dns = -1,  .listener = -1,
				  .icmp = -1, .root = -1, .mounts = -1 };
	return backend->start(*out, spec, err);
}

int sandbox_await_network(struct sandbox *sandbox, struct error *err)
{
	return sandbox->backend->await_network(sandbox, err);
}

int sandbox_await_root(struct sandbox *sandbox, struct error *err)
{
	return sandbox->backend->await_root(sandbox, err);
}

void sandbox_watch(struct sandbox *sandbox, struct event_base *loop, struct watch_spec spec,
		   struct sandbox_hooks hooks)
{
	sandbox->backend->watch(sandbox, loop, spec, hooks);
}

int sandbox_spawn(struct sandbox *sandbox, const struct sandbox_command *command,
		  const struct winsize *size, int streams[3], struct error *err)
{
	return sandbox->backend->spawn(sandbox, command, size, streams, err);
}

void sandbox_finish_setup(struct sandbox *sandbox)
{
	sandbox->backend->finish_setup(sandbox);
}

void sandbox_signal(struct sandbox *sandbox, int command, int signal)
{
	sandbox->backend->signal(sandbox, command, signal);
}

void sandbox_freeze(struct sandbox *sandbox, bool frozen)
{
	sandbox->backend->freeze(sandbox, frozen);
}

struct process_list sandbox_usage(const struct sandbox *sandbox)
{
	return sandbox->backend->usage(sandbox);
}

int sandbox_socket(struct sandbox *sandbox, int family)
{
	return sandbox->backend->socket(sandbox, family);
}

bool sandbox_find_peer(struct sandbox *sandbox, int socket, struct trap *trap)
{
	return sandbox->backend->find_peer(sandbox, socket, trap);
}

void sandbox_kill(struct sandbox *sandbox)
{
	sandbox->backend->kill(sandbox);
}

void sandbox_wait(struct sandbox *sandbox)
{
	if (sandbox)
		sandbox->backend->wait(sandbox);
}

void sandbox_unwatch(struct sandbox *sandbox)
{
	sandbox->backend->unwatch(sandbox);
}

void sandbox_unmount(struct sandbox *sandbox)
{
	close_fd(&sandbox->root);
	sandbox->backend->unmount(sandbox);
}

bool trap_is_waiting(const struct trap *trap)
{
	return trap->sandbox->backend->trap_is_waiting(trap);
}

bool trap_has_process(const struct trap *trap)
{
	return trap->sandbox && trap->sandbox->backend->trap_has_process(trap);
}

void trap_hold(struct trap *trap)
{
	trap->sandbox->backend->trap_hold(trap);
}

void trap_read_environment(const struct trap *trap, struct strlist *out)
{
	trap->sandbox->backend->trap_read_environment(trap, out);
}

int trap_interpose(struct trap *trap, struct interposition *out, struct error *err)
{
	return trap->sandbox->backend->trap_interpose(trap, out, err);
}

void trap_allow(struct trap *trap, int64_t seq)
{
	trap->sandbox->backend->trap_allow(trap, seq);
}

int trap_accept(struct trap *trap, int *code)
{
	return trap->sandbox->backend->trap_accept(trap, code);
}

void trap_return(const struct trap *trap, int code)
{
	trap->sandbox->backend->trap_return(trap, code);
}

void trap_explain(const struct trap *trap, const struct decision *decision)
{
	scoped_free char *line = action_refusal(&trap->action, decision);

	if (trap->sandbox)
		trap->sandbox->backend->trap_tell(trap, line);
}

void trap_tell(const struct trap *trap, const char *problem)
{
	scoped_free char *safe = escape_text(problem), *line = xasprintf("fumehood: %s", safe);

	if (trap->sandbox)
		trap->sandbox->backend->trap_tell(trap, line);
}

void trap_free(struct trap *trap)
{
	if (trap->state)
		trap->sandbox->backend->trap_release(trap);
	action_free(&trap->action);
	close_fd(&trap->socket);
	free(trap);
}
