/* The commands that start a session, join it and discard it. */
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "core/event/journal.h"
#include "core/ipc/wire.h"
#include "core/policy/layers.h"
#include "core/review/work_text.h"
#include "core/secrets/redact.h"
#include "core/session/client.h"
#include "core/session/gc.h"
#include "core/session/pending.h"
#include "core/store/session.h"
#include "core/util/account.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "tui/cli/command.h"
#include "tui/cli/headless.h"
#include "tui/cli/tour.h"
#include "tui/config/settings.h"
#include "tui/output/output.h"
#include "tui/panes/pane_group.h"
#include "tui/screens/joining.h"
#include "tui/screens/route.h"
#include "tui/screens/workbench.h"

struct foreground {
	struct invocation *call;
	struct wire wire; /* The attach, exec or launch request has been sent on it. */
	bool interactive;
	bool is_exec; /* `exec` started the command, so the session outlasts it. */
	bool is_new;  /* This command made the session. */
	bool hung_up; /* The terminal was lost while the workbench was open. */
	enum lesson_mode lesson;
	off_t journal_from;
	struct settings settings;
	struct winsize size; /* The command's pane has this size. */
};

/* Joins the losses into one unescaped phrase. The caller frees it. */
static char *discard_describe(const struct strlist *losses)
{
	struct buffer text = { 0 };

	for (size_t i = 0; i < losses->count; i++)
		buffer_printf(&text, "%s%s", i ? ", and " : "", losses->items[i]);
	return buffer_take(&text);
}

static bool discard_ask(const struct session *session, const struct strlist *losses)
{
	char reply[16] = "";
	bool agrees;

	output_clear_progress();
	if (screen_is_open())
		screen_suspend();
	fprintf(stderr, "Session %s has:\n", session->id);
	for (size_t i = 0; i < losses->count; i++) {
		scoped_free char *loss = escape_text(losses->items[i]);

		fprintf(stderr, "  %s\n", loss);
	}
	fputs("Discard it? [y/N] ", stderr);
	agrees = fgets(reply, sizeof(reply), stdin) && (*reply == 'y' || *reply == 'Y');
	if (screen_is_open())
		screen_resume();
	return agrees;
}

/* Checks the settings and the terminal before anything starts. Free the struct even on failure. */
static int foreground_prepare(struct foreground *self, bool interactive, struct error *err)
{
	self->interactive = interactive;
	self->lesson = presenter_take_mode();
	if (settings_load(&self->settings, err) < 0 || (interactive && screen_check(err) < 0))
		return -1;
	if (interactive)
		self->size = pane_group_first_size();
	return 0;
}

static void report_unapplied(const struct session *session)
{
	long changes = gc_count_changes(session);
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	scoped_free char *phrase = NULL;
	struct error err;

	if (changes > 0)
		say("%ld changed file%s not applied; to see %s: fumehood review -s %s", changes,
		    changes == 1 ? " is" : "s are", changes == 1 ? "it" : "them", session->id);
	if (review_open(&review, session, &err) < 0)
		return;
	work_open(&work, review);
	if (!work.count)
		return;
	phrase = work_phrase(work.items);
	say("the session has %s%s; to see that: fumehood review -s %s", phrase,
	    work.count > 1 ? ", and more work" : "", session->id);
}

/* Another client may have discarded the session already. */
static int discard_if_present(struct session *session, const char *listed, struct error *err)
{
	return gc_discard(session, listed, err) < 0 && err->code != ENOENT ? -1 : 0;
}

static int remove_session(const struct foreground *self, struct session *session, struct error *err)
{
	scoped_strlist losses = { 0 };
	scoped_free char *text = NULL;
	struct digest listed;

	if (access(session->path, F_OK) < 0)
		return 0;
	listed = gc_list_losses(session, &losses);
	/* Ask only if the question is visible, and drop keys that were typed at the workbench. */
	if (losses.count && self->interactive &&
	    (self->hung_up || !isatty(STDERR_FILENO) || tcflush(STDIN_FILENO, TCIFLUSH) < 0 ||
	     !discard_ask(session, &losses))) {
		say("session %s is kept; to see it: fumehood review -s %s", session->id,
		    session->id);
		return 0;
	}
	if (discard_if_present(session, losses.count && self->interactive ? listed.hex : NULL,
			       err) < 0)
		return -1;
	text = discard_describe(&losses);
	if (losses.count)
		say("--rm discarded session %s, with %s", session->id, text);
	return 0;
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
	const struct ipc_end *end = &last->end;
	int status = end->status;
	bool may_not_have_run = last->type == NOTICE_END && (status == 126 || status == 127);
	enum launch_outcome outcome =
		may_not_have_run ? client_launch_outcome(session, self->journal_from) : LAUNCH_RAN;

	tour_note_end(session->id, status);
	if (*end->failure)
		say("%s", end->failure);
	if (self->is_new && outcome == LAUNCH_NOTHING_RAN && holds_nothing(session))
		return discard_if_present(session, NULL, err) < 0 ? -1 : status;
	/* Keep the session for the denial in its journal, but do not make it the default. */
	if (self->is_new && outcome == LAUNCH_DENIED)
		session_set_used(session, 0);
	/* A mistyped `resume --rm` must not delete the work of earlier runs. */
	if (end->remove && (self->is_new || outcome == LAUNCH_RAN))
		return remove_session(self, session, err) < 0 ? -1 : status;
	if (last->type == NOTICE_END && screen_is_open()) {
		say("session %s ended, with exit status %d", session->name ?: session->id, status);
	} else if (last->type == NOTICE_END) {
		say("session %s ended; journal hash %s", session->id, end->hash);
		if (isatty(STDERR_FILENO))
			report_unapplied(session);
	}
	return status;
}

static void report_detached(const struct session *session)
{
	const struct ipc_request request = { .type = REQUEST_PENDING };
	scoped_ipc_reply reply = { 0 };
	const char *state = "does not respond";
	struct error err;

	if (client_request_within(session, &request, PENDING_WAIT_MS, &reply, &err) == 0)
		state = reply.paused ? "stays paused" : "goes on";
	say("detached; session %s %s. To return: fumehood attach -s %s", session->id, state,
	    session->id);
}

/* Returns the exit status of the last run that ended in a journal, or 0 if none did. */
static int last_status(struct journal_walk *walk)
{
	int status = 0;

	while (journal_step(walk))
		if (walk->event->type == EVENT_START || walk->event->type == EVENT_END)
			status = walk->event->type == EVENT_END ? walk->event->end.status : 0;
	return status;
}

/* The user has switched to other screens. The exit status and --rm still concern this session. */
static int follow_route(const struct foreground *self, const struct session *left,
			struct error *err)
{
	const char *id = left->id;
	struct tour_origin origin = { .id = id };
	struct error ignored;
	/* It is opened now, because --rm or the user may discard the session meanwhile. */
	scoped_journal_walk journal = journal_walk(left->dir, &ignored);
	scoped_session *session = NULL;

	if (tour_run(self->call, &origin, err) < 0)
		return -1;
	if (origin.has_ended)
		return origin.status;
	if (session_open(&session, id, &ignored) < 0)
		return last_status(&journal);
	if (session_is_running(session)) {
		if (!origin.was_last)
			report_detached(session);
		return 0;
	}
	if (!session->ended)
		return error_set(err,
				 "the supervisor died, and the jail with it; its files remain in "
				 "session %s",
				 id);
	say("session %s ended", id);
	if (cli_flag(self->call, "rm"))
		return remove_session(self, session, err) < 0 ? -1 : session->status;
	report_unapplied(session);
	return session->status;
}

/* Returns fumehood's exit status. */
static int foreground_run(struct foreground *self, struct error *err)
{
	scoped_ipc_notice first = { 0 }, last = { 0 };
	scoped_session *session = NULL;
	int result = screen_is_open() ? joining_run(&self->settings, &self->wire, &first, err)
				      : client_await_attached(&self->wire, &first, err);

	output_clear_progress();
	if (result < 0 || session_open(&session, first.attached.session, err) < 0)
		return -1;
	if (!self->interactive) {
		result = headless_relay(&self->wire, session,
					self->is_exec ? -1 : self->journal_from, NULL, &last, err);
		return result < 0 ? -1 : finish(self, session, &last, err);
	}
	tour_note_session(session->id);
	/* A closing terminal fails reads first, so its SIGHUP may arrive during --rm. */
	signal(SIGHUP, SIG_IGN);
	result = workbench_run(&(struct workbench_start){ &self->settings, session, &self->wire,
							  .is_exec = self->is_exec,
							  .pipes = !first.attached.terminal,
							  .lesson = self->lesson },
			       &last, &self->hung_up, err);
	/* A lesson's session ends with the workbench, and its debrief follows. */
	if (result || (self->lesson && last.type == NOTICE_NONE))
		return result;
	session_set_used(session, clock_now());
	if (last.type == NOTICE_END && *last.end.cause)
		say("the session ended because %s", last.end.cause);
	if (last.type != NOTICE_NONE)
		return finish(self, session, &last, err);
	if (self->is_exec)
		return 0;
	if (route_is_set())
		return tour_is_running() ? 0 : follow_route(self, session, err);
	report_detached(session);
	return 0;
}

static void foreground_free(struct foreground *self)
{
	wire_close(&self->wire);
	settings_free(&self->settings);
}

static const struct cli_option options[] = {
	{ "name", 0, "NAME", "name the session, for -s" },
	{ "profile", 'p', "PROFILE", "add a profile, by name or as a file; repeatable" },
	{ "headless", 0, NULL, "relay stdin, stdout and stderr, with no screen" },
	{ "ask", 0, "deny|allow|wait", "what prompts get; by default deny if headless, else wait" },
	{ "solo", 0, NULL, "turn the assistant's own prompts off, so that you are asked once" },
	{ "no-solo", 0, NULL, "leave those prompts on for this run, whatever is set" },
	{ "setup", 0, "auto|again|skip", "when the set-up commands run; by default if not cached" },
	{ "rm", 0, NULL, "discard the session at its end; on a screen, ask if it has work" },
	{ 0 },
};

static void launch_free(struct launch *launch)
{
	strlist_free(&launch->argv);
	strlist_free(&launch->profiles);
}

/* A file's path is made absolute, so that `resume` finds it from anywhere. */
static void add_profiles(struct launch *launch, const struct invocation *call)
{
	scoped_strlist given = { 0 };

	cli_values(call, "profile", &given);
	for (size_t i = 0; i < given.count; i++) {
		scoped_free char *real =
			layers_is_file(given.items[i]) ? realpath(given.items[i], NULL) : NULL;

		strlist_add(&launch->profiles, real ? real : given.items[i]);
	}
}

/* Starts a new session, or with call->session a new run of that one. */
static int start(struct invocation *call, struct error *err)
{
	const struct session *earlier = call->session;
	scoped(launch_free) struct launch launch = { .workspace = earlier ? earlier->workspace
									  : call->workspace,
						     .name = cli_value(call, "name") };
	scoped(foreground_free) struct foreground self = { call, .wire = WIRE_INIT };
	scoped_free char *cwd = getcwd(NULL, 0);
	const char *ask = cli_value(call, "ask");
	struct stat journal;
	pid_t supervisor;

	if (cli_flag(call, "solo") && cli_flag(call, "no-solo"))
		return cli_usage_error(call, err, "give only one of --solo and --no-solo");
	for (size_t i = 0; earlier && !call->operands.count && i < earlier->argv.count; i++)
		if (strstr(earlier->argv.items[i], REDACTED))
			return error_set(
				err,
				"the command of session %s had a secret, which was not stored; "
				"give it again: fumehood resume -s %s -- COMMAND",
				earlier->id, earlier->id);
	launch.terminal = !cli_flag(call, "headless") && output_is_interactive();
	if (foreground_prepare(&self, launch.terminal, err) < 0)
		return -1;
	launch.ask = ask	       ? (enum ask_mode)text_index(ask_names, ask)
		     : launch.terminal ? ASK_WAIT
				       : ASK_DENY;
	launch.columns = self.size.ws_col;
	launch.rows = self.size.ws_row;
	launch.setup =
		(enum setup_mode)text_index(setup_mode_names, cli_value(call, "setup") ?: "auto");
	launch.remove = cli_flag(call, "rm");
	launch.solo = cli_flag(call, "no-solo")	    ? SOLO_OFF
		      : cli_flag(call, "solo")	    ? SOLO_ON
		      : earlier && earlier->is_solo ? SOLO_AS_BEFORE
						    : SOLO_BY_PROFILE;
	launch.cwd = cli_flag(call, "workspace") ? NULL : cwd;
	launch.resume = earlier ? earlier->id : NULL;
	add_profiles(&launch, call);
	if (earlier && !launch.profiles.count)
		strlist_extend(&launch.profiles, &earlier->profiles);
	strlist_extend(&launch.argv,
		       earlier && !call->operands.count ? &earlier->argv : &call->operands);
	if (!launch.argv.count)
		strlist_add(&launch.argv, account_shell());
	if (earlier && fstatat(earlier->dir, JOURNAL_FILE, &journal, 0) == 0)
		self.journal_from = journal.st_size;
	self.is_new = !earlier;
	if (!earlier)
		gc_prune(self.settings.prune_after_days);
	if ((supervisor = client_launch(&launch, &self.wire, err)) < 0)
		return -1;
	tour_adopt(supervisor);
	return foreground_run(&self, err);
}

static int run(struct invocation *call, struct error *err)
{
	return cli_find_workspace(call, err) < 0 ? -1 : start(call, err);
}

static int resume(struct invocation *call, struct error *err)
{
	return cli_open_session(call, true, err) < 0 ? -1 : start(call, err);
}

const struct subcommand command_run = {
	.name = "run",
	.usage = "[OPTION...] [--] [CMD...]",
	.summary = "Start a command in a new jail",
	.details = "CMD defaults to $SHELL. The exit status is CMD's, or 125 if fumehood failed.",
	.options = options,
	.operands_max = SIZE_MAX,
	.flags = NO_SESSION | RUNS_COMMAND,
	.run = run,
};

const struct subcommand command_resume = {
	.name = "resume",
	.usage = "[OPTION...] [--] [CMD...]",
	.summary = "Restart a session on its existing files",
	.details = "The profiles, --solo and CMD default to those of its last run.",
	.options = options,
	.operands_max = SIZE_MAX,
	.flags = RUNS_COMMAND | NEEDS_WORKSPACE | MARKS_USED,
	.run = resume,
};

static int join(struct invocation *call, struct error *err)
{
	bool is_exec = call->command == &command_exec;
	scoped(foreground_free) struct foreground self = { call, .wire = WIRE_INIT,
							   .is_exec = is_exec };
	bool interactive = !cli_flag(call, "headless") && output_is_interactive();
	struct ipc_request request;
	struct ipc_size size;

	if (!is_exec && !interactive)
		return error_set(
			err, "attach needs a terminal; 'fumehood log --follow' works without one");
	if (cli_open_session(call, is_exec, err) < 0 ||
	    foreground_prepare(&self, interactive, err) < 0)
		return -1;
	size = (struct ipc_size){ self.size.ws_col, self.size.ws_row };
	if (is_exec)
		request = (struct ipc_request){ REQUEST_EXEC,
						.exec = { interactive, size, call->operands } };
	else
		request = (struct ipc_request){ REQUEST_ATTACH, .attach = size };
	return client_attach(&self.wire, call->session, &request, err) < 0
		       ? -1
		       : foreground_run(&self, err);
}

const struct subcommand command_attach = {
	.name = "attach",
	.summary = "Open the workbench on a running session",
	.details = "Several terminals can be attached. The one that types last sets the size.",
	.flags = MARKS_USED_IF_RUNNING,
	.run = join,
};

const struct subcommand command_exec = {
	.name = "exec",
	.usage = "[--headless] [--] CMD...",
	.summary = "Run another command in a running jail",
	.details =
		"The same rules apply to it. The exit status is CMD's, or 125 if fumehood failed.",
	.options =
		OPTIONS({ "headless", 0, NULL, "relay stdin, stdout and stderr, with no screen" }),
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.flags = RUNS_COMMAND | MARKS_USED_IF_RUNNING,
	.run = join,
};

static int confirm(const struct session *session, struct digest *listed, struct error *err)
{
	scoped_strlist losses = { 0 };
	scoped_free char *text = NULL;

	*listed = gc_list_losses(session, &losses);
	if (!losses.count)
		return 0;
	if (isatty(STDIN_FILENO))
		return discard_ask(session, &losses)
			       ? 0
			       : error_set(err, "session %s is kept", session->id);
	text = discard_describe(&losses);
	return error_set(err, "session %s has %s; --yes discards it anyway", session->id, text);
}

static int discard(struct invocation *call, struct error *err)
{
	bool asks = !cli_flag(call, "yes");
	struct digest listed = { 0 };

	if (cli_open_session(call, true, err) < 0 ||
	    (asks && !session_is_running(call->session) &&
	     confirm(call->session, &listed, err) < 0) ||
	    gc_discard(call->session, asks ? listed.hex : NULL, err) < 0)
		return -1;
	say("discarded session %s", call->session->id);
	return 0;
}

const struct subcommand command_discard = {
	.name = "discard",
	.summary = "Delete a session, with its changes and its journal",
	.options = OPTIONS(
		{ "yes", 'y', NULL, "do not ask, even if it has changes that are not applied" }),
	.flags = READS_PACK | OPENS_DAMAGED | SKIPS_RECOVERY,
	.run = discard,
};
