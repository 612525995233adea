#include "tui/cli/foreground.h"

#include <signal.h>
#include <termios.h>

#include "core/review/work.h"
#include "core/session/client.h"
#include "core/session/gc.h"
#include "core/session/launch.h"
#include "core/util/clock.h"
#include "tui/cli/discard.h"
#include "tui/cli/headless.h"
#include "tui/output/output.h"
#include "tui/screens/workbench.h"

int foreground_prepare(struct foreground *self, bool interactive, struct error *err)
{
	self->interactive = interactive;
	if (settings_load(&self->settings, err) < 0 || (interactive && screen_check(err) < 0))
		return -1;
	if (interactive)
		self->size = workbench_pane_size();
	return 0;
}

static void report_changes(const struct session *session)
{
	size_t changes, ignored;
	struct error err;

	if (gc_count_changes(session, &changes, &ignored, &err) == 0 && changes)
		say("%zu changed file%s not applied; to see %s: fumehood review -s %s", changes,
		    changes == 1 ? " is" : "s are", changes == 1 ? "it" : "them", session->id);
}

static void report_work(const struct session *session)
{
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	scoped_buffer phrase = { 0 };
	struct error err;

	if (review_open(&review, session, &err) < 0)
		return;
	work_open(&work, review);
	if (!work.count)
		return;
	work_add_phrase(&phrase, work.items);
	say("the session has %s%s; to see that: fumehood review -s %s", phrase.data,
	    work.count > 1 ? ", and more work" : "", session->id);
}

/* Another client may have discarded the session already. */
static int discard(struct session *session, struct error *err)
{
	return gc_discard(session, err) < 0 && err->code != ENOENT ? -1 : 0;
}

static bool user_agrees(const struct foreground *self, const struct session *session,
			const struct strlist *losses)
{
	/* Ask only if the question is visible, and drop keys that were typed at the workbench. */
	return !self->hung_up && isatty(STDERR_FILENO) && tcflush(STDIN_FILENO, TCIFLUSH) == 0 &&
	       discard_ask(session, losses);
}

static int remove_session(const struct foreground *self, struct session *session, struct error *err)
{
	scoped_strlist losses = { 0 };
	scoped_free char *text = NULL;

	if (access(session->path, F_OK) < 0)
		return 0;
	gc_list_losses(session, &losses);
	if (losses.count && self->interactive && !user_agrees(self, session, &losses)) {
		say("session %s is kept; to see it: fumehood review -s %s", session->id,
		    session->id);
		return 0;
	}
	if (discard(session, err) < 0)
		return -1;
	text = discard_describe(&losses);
	if (losses.count)
		say("--rm discarded session %s, with %s", session->id, text);
	return 0;
}

static enum launch_outcome outcome_of(const struct foreground *self, const struct session *session,
				      const struct ipc_notice *last)
{
	return last->type == NOTICE_END && (last->end.status == 126 || last->end.status == 127)
		       ? launch_outcome(session, self->journal_from)
		       : LAUNCH_RAN;
}

static bool holds_nothing(const struct session *session)
{
	scoped_strlist losses = { 0 };

	gc_list_losses(session, &losses);
	return !losses.count;
}

static int finish(const struct foreground *self, struct session *session,
		  const struct ipc_notice *last, struct error *err)
{
	const enum launch_outcome outcome = outcome_of(self, session, last);
	const struct ipc_end *end = &last->end;
	int status = end->status;

	if (*end->failure)
		say("%s", end->failure);
	if (self->is_new && outcome == LAUNCH_NOTHING_RAN && holds_nothing(session))
		return discard(session, err) < 0 ? -1 : status;
	/* Keep the session for the denial in its journal, but do not make it the default. */
	if (self->is_new && outcome == LAUNCH_DENIED)
		session_set_used(session, 0);
	/* A mistyped `resume --rm` must not delete the work of earlier runs. */
	if (end->remove && (self->is_new || outcome == LAUNCH_RAN))
		return remove_session(self, session, err) < 0 ? -1 : status;
	if (last->type == NOTICE_END) {
		say("session %s ended; journal hash %s", session->id, end->hash);
		if (isatty(STDERR_FILENO)) {
			report_changes(session);
			report_work(session);
		}
	}
	return status;
}

static void report_detached(const struct session *session)
{
	struct error ignored;
	scoped_ipc_reply reply = { 0 };

	client_send(session, REQUEST_PENDING, &reply, &ignored);
	say("detached; session %s %s. To return: fumehood attach -s %s", session->id,
	    reply.paused ? "stays paused" : "goes on", session->id);
}

int foreground_run(struct foreground *self, struct error *err)
{
	scoped_ipc_notice first = { 0 }, last = { 0 };
	scoped_session *session = NULL;
	int result = client_await_attached(&self->wire, &first, err);

	output_clear_progress();
	if (result < 0 || session_open(&session, first.attached.session, err) < 0)
		return -1;
	if (!self->interactive) {
		result = headless_relay(&self->wire, session,
					self->is_exec ? -1 : self->journal_from, &last, err);
		return result < 0 ? -1 : finish(self, session, &last, err);
	}
	/* A closing terminal fails reads first, so its SIGHUP may arrive during --rm. */
	signal(SIGHUP, SIG_IGN);
	if (workbench_run(&(struct workbench_start){ &self->settings, session, &self->wire,
						     .is_exec = self->is_exec,
						     .pipes = !first.attached.terminal },
			  &last, &self->hung_up, err) < 0)
		return -1;
	session_set_used(session, clock_now());
	if (last.type == NOTICE_END && *last.end.cause)
		say("the session ended because %s", last.end.cause);
	if (last.type != NOTICE_NONE)
		return finish(self, session, &last, err);
	if (!self->is_exec)
		report_detached(session);
	return 0;
}

void foreground_free(struct foreground *self)
{
	wire_close(&self->wire);
	settings_free(&self->settings);
}
