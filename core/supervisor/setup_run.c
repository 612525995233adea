#include "core/supervisor/setup_run.h"

#include "core/util/channel.h"
#include "core/util/loop.h"

int setup_run_begin(struct setup_run *self, struct workspace_helper *helper, struct error *err)
{
	scoped_helper_message answer = { 0 };
	scoped_fd int theirs = -1;
	int ends[2];

	if (!self->commands.count)
		return 0;
	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	self->saver = ends[0];
	theirs = ends[1];
	if (workspace_helper_watch_setup(helper, theirs, err) < 0)
		return -1;
	close_fd(&theirs);
	if (helper_receive(self->saver, &answer) < 0 || answer.error)
		return error_set(err, "watch the set-up: %s", answer.error ?: "the helper died");
	self->is_running = true;
	return 0;
}

static void on_saved(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct setup_run *self = context;
	scoped_helper_message answer = { 0 };

	if (helper_receive(self->saver, &answer) < 0)
		recorder_notice(self->recorder,
				"the set-up is not cached, because the helper died");
	for (size_t i = 0; i < answer.notices.count; i++)
		recorder_notice(self->recorder, "%s", answer.notices.items[i]);
	loop_drop(&self->saver_watch);
	close_fd(&self->saver);
	self->is_running = false;
	if (self->run->state == RUN_STOPPING)
		sandbox_kill(self->sandbox);
	else
		sandbox_finish_setup(self->sandbox);
}

void setup_run_end(struct setup_run *self, size_t step, int status)
{
	if (!self->is_running || self->saver_watch || step >= self->commands.count)
		return;
	/* A command that was told to stop may exit with 0 before it has finished. */
	if (self->run->state != RUN_RUNNING && !run_is_paused(self->run)) {
		sandbox_kill(self->sandbox);
	} else if (status) {
		self->failure =
			xasprintf("the set-up command '%s' failed with status %d; correct it, "
				  "or start without it with --setup skip",
				  self->commands.items[step], status);
		recorder_notice(self->recorder, "set-up command %zu failed with status %d",
				step + 1, status);
		sandbox_kill(self->sandbox);
	} else {
		helper_send(self->saver, HELPER_MESSAGE(.type = HELPER_SAVE_SETUP));
		self->saver_watch = loop_on_readable(self->loop, self->saver, on_saved, self);
	}
}
