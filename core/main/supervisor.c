/*
 * fumehood-supervisor: the process behind a running session, which client_launch() starts. This
 * file runs its loop and ends the run. core/supervisor/assembly.c starts it.
 */
#include <malloc.h>
#include <signal.h>

#include "core/sandbox/stage.h"
#include "core/supervisor/assembly.h"
#include "core/supervisor/hooks.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/workspace/checkpoints.h"

#define STATUS_FAILED 125
#define STATUS_TIMED_OUT 124

static _Noreturn void abort_start(struct supervisor *self, int client, const struct error *why)
{
	scoped_wire wire = { .fd = client };
	struct error ignored;

	sandbox_wait(self->sandbox);
	cgroup_close(&self->cgroup);
	if (self->session)
		session_unlock(self->session, SESSION_RUNNING);
	if (self->session && !self->launch->resume)
		session_remove(self->session, &ignored);
	workspace_helper_abort(self->helper);
	ipc_add_reply(&wire, &(struct ipc_reply){ .error = why->message });
	wire_flush(&wire);
	_exit(STATUS_FAILED);
}

static void close_modules(struct supervisor *self)
{
	struct error ignored;

	run_handle(&self->run, RUN_ON_COMMAND_EXIT);
	workspace_helper_unfollow(self->helper);
	sandbox_wait(self->sandbox);
	network_wind_down(self->network);
	run_handle(&self->run, RUN_ON_JAIL_EXIT);
	decoys_poll(self->decoys);
	control_stop_listening(self->control);
	consoles_drain(self->consoles);
	approvals_close(self->approvals);
	offers_close(self->offers);
	workers_free(self->workers);
	watchdog_close(self->watchdog);
	cgroup_close(&self->cgroup);
	workspace_helper_finish(self->helper);

	sandbox_unwatch(self->sandbox);
	writes_close(self->writes);
	network_close(self->network);
	checkpointer_close(self->checkpointer);
	saver_close(self->saver);

	file_remove_tree(self->session->dir, STAGE_SCRATCH, &ignored);
}

/*
 * Closes the journal and tells the clients. Returns whether a client of the first command was told.
 */
static bool finish_run(struct supervisor *self)
{
	struct session *session = self->session;
	struct ipc_end end = { .remove = self->launch->remove };
	struct digest head;
	struct error err;

	end.in_setup = self->setup.failure != NULL;
	self->failure = self->failure ?: self->setup.failure;
	session->status = self->failure || recorder_failure(self->recorder) ? STATUS_FAILED
			  : self->run.cause == RUN_CAUSE_TIMEOUT	    ? STATUS_TIMED_OUT
									    : self->exit_status;
	session->ended = true;
	alerts_flush(self->alerts);
	session_foreach_directory(each, session) {
		const char *stored = path_beneath(each->path, session->path);
		scoped_free char *bases = path_join(stored, BASES_LOG);
		scoped_free char *checkpoints = path_join(stored, CHECKPOINTS_LOG);

		seal_add_whole_file(&self->seals, session->dir, bases);
		seal_add_whole_file(&self->seals, session->dir, checkpoints);
	}
	recorder_add(self->recorder, EVENT_OF(EVENT_END, .end = { session->status, self->seals }));
	seals_free(&self->seals);
	status_feed_save(self->status);
	head = *journal_head(self->journal);
	end.failure = self->failure ?: recorder_failure(self->recorder);
	if (journal_close(self->journal, &err) < 0 || session_save(session, &err) < 0)
		end.failure = end.failure ?: err.message;
	end.hash = head.hex;
	end.status = end.failure ? STATUS_FAILED : session->status;
	if (self->run.cause == RUN_CAUSE_TIMEOUT)
		end.cause = "its time was up (limits.time)";
	else if (self->run.cause == RUN_CAUSE_ALERT)
		end.cause = "an alert stopped it; 'fumehood alerts' says which";
	session_set_started(session, false);
	session_unlock(session, SESSION_JOURNAL);
	session_unlock(session, SESSION_RUNNING);
	return control_close(self->control, &(struct ipc_notice){ .type = NOTICE_END, .end = end });
}

static struct event_base *new_loop(void)
{
	struct event_config *config = event_config_new();
	struct event_base *loop;

	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
	/* With epoll, a trap wakes the supervisor on another CPU than the one that it frees. */
	event_config_avoid_method(config, "epoll");
	loop = event_base_new_with_config(config);
	event_config_free(config);
	return loop;
}

/* Starting needs far more memory than an idle session. A short command has ended by now. */
static void on_started(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	malloc_trim(0);
}

int main(void)
{
	const int client = LAUNCH_CLIENT_FD;
	static struct launch launch;
	struct supervisor self = { .launch = &launch };
	struct error err;
	bool has_client, may_stay;

	program_begin(LAUNCH_FD_COUNT);
	/* The supervisor outlives its client, so it leaves the client's terminal. */
	if (setsid() < 0 || payload_read(launch_schema(), &launch, LAUNCH_MESSAGE_FD) < 0)
		return EXIT_FAILURE;
	close(LAUNCH_MESSAGE_FD);
	/* A write beyond RLIMIT_FSIZE then fails with an error that can be reported. */
	signal(SIGXFSZ, SIG_IGN);
	/* Each event frees many small blocks, and consolidating malloc's fast bins is slow. */
	mallopt(M_MXFAST, 0);
	self.loop = new_loop();
	if (!self.loop) {
		error_errno(&err, "start the supervisor's event loop");
		abort_start(&self, client, &err);
	}
	hooks_open_run(&self);
	self.control = control_new(self.loop, &self.targets);
	if (assembly_start(&self, control_adopt(self.control, client), &err) < 0)
		abort_start(&self, client, &err);
	event_base_once(self.loop, -1, EV_TIMEOUT, on_started, NULL,
			&(struct timeval){ .tv_sec = 2 });
	event_base_dispatch(self.loop);
	close_modules(&self);
	has_client = finish_run(&self);
	/* The kernel is slow to free the overlays' caches, so the clients are told first. */
	session_foreach_directory(each, self.session)
		close_fd(&self.views[each->index]);
	sandbox_unmount(self.sandbox);
	session_unlock(self.session, SESSION_MOUNTS);
	/* With --rm, a client that is still there removes the session itself, after any review. */
	may_stay = !launch.remove ||
		   (has_client ? launch.terminal : !workspace_helper_discard(self.helper));
	if (may_stay)
		saver_flush(self.saver);
	/* exit() is not safe here, because a thread may still be waiting for a resolver. */
	_exit(0);
}
