/* The demo command, which plays a lesson from its set-up to its debrief. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "tui/cli/command.h"
#include "tui/lesson/debrief.h"
#include "tui/lesson/debrief_screen.h"
#include "tui/lesson/hosts.h"
#include "tui/lesson/lesson.h"
#include "tui/lesson/load.h"
#include "tui/lesson/scratch.h"
#include "tui/lesson/script.h"
#include "tui/output/output.h"
#include "tui/panes/pane_group.h"
#include "tui/screens/presenter.h"

#define SESSION_NAME "demo"
#define COLUMNS_MIN 40
#define COLUMNS_PLAIN 80
#define COLUMNS_MAX 100

static const int watched_signals[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT };

struct play {
	struct lesson lesson;
	const struct node
		*rehearsal; /* Its key answers every prompt. It is NULL in the workbench. */
	enum lesson_mode mode;
	struct settings settings;
	struct scratch scratch;
	struct evhttp *hosts;
	struct event_base *loop;
	struct event *signals[ARRAY_SIZE(watched_signals)];
	pid_t child;
	int status, interruption;
};

static void drop_signals(struct play *play)
{
	for (size_t i = 0; i < ARRAY_SIZE(play->signals); i++)
		loop_drop(&play->signals[i]);
}

static void play_free(struct play *play)
{
	drop_signals(play);
	settings_free(&play->settings);
	if (play->hosts)
		evhttp_free(play->hosts);
	if (play->loop)
		event_base_free(play->loop);
	scratch_close(&play->scratch);
	lesson_free(&play->lesson);
}

static size_t page_columns(void)
{
	return isatty(STDOUT_FILENO) ? MAX(MIN(screen_size().ws_col, COLUMNS_MAX), COLUMNS_MIN)
				     : COLUMNS_PLAIN;
}

/* Keep running until the child exits, so that the session is stopped however the lesson ends. */
static void on_signal(evutil_socket_t number, short what UNUSED, void *context)
{
	struct play *play = context;
	int status;

	if (number == SIGCHLD) {
		if (play->child > 0 && waitpid(play->child, &status, WNOHANG) == play->child) {
			play->child = 0;
			play->status = process_exit_code(status);
			event_base_loopbreak(play->loop);
		}
	} else if (play->rehearsal || number == SIGTERM || number == SIGHUP) {
		/* In the workbench, SIGINT and SIGQUIT are meant for the user's editor. */
		play->interruption = number;
		if (play->child > 0)
			kill(play->child, number);
	}
}

static int set_up(struct play *play, struct error *err)
{
	node_foreach(program, lesson_get(&play->lesson, "needs"))
		if (!process_is_installed(program->text, SCRATCH_PATH))
			return error_set(err,
					 "this lesson needs %s, which is not in %s; install it",
					 program->text, SCRATCH_PATH);
	if (settings_load(&play->settings, err) < 0 ||
	    scratch_enter(&play->scratch, &play->lesson, &play->settings, err) < 0)
		return -1;
	if (!(play->loop = event_base_new()) || !(play->hosts = evhttp_new(play->loop)))
		return error_errno(err, "make an event loop");
	signal(SIGPIPE, SIG_IGN);
	if (play->mode && setenv(LESSON_VARIABLE, lesson_mode_names[play->mode], 1) < 0)
		return error_errno(err, "set " LESSON_VARIABLE);
	return hosts_serve(play->hosts, &play->lesson, err);
}

/* The script is written anew, because the trainer may have changed the font's size. */
static int go_to_start(struct play *play, struct error *err)
{
	scoped_buffer script = { 0 };

	facts_forget(&play->lesson);
	if (script_write(&script, &play->lesson, &play->settings.keymap,
			 play->rehearsal ? page_columns() : pane_group_first_size().ws_col,
			 lesson_text(play->rehearsal, "message"), err) < 0 ||
	    scratch_reset(&play->scratch, &play->lesson, script.data, err) < 0)
		return -1;
	drop_signals(play);
	for (size_t i = 0; i < ARRAY_SIZE(watched_signals); i++)
		play->signals[i] = loop_on_signal(play->loop, watched_signals[i], on_signal, play);
	return 0;
}

/* Runs one of our own commands on the lesson's repository, and serves the hosts meanwhile. */
static int run_fumehood(struct play *play, const char *const *words, struct error *err)
{
	scoped_strlist argv = { 0 };

	strlist_add(&argv, "fumehood");
	strlist_add(&argv, "-C");
	strlist_add(&argv, play->scratch.repository);
	while (*words)
		strlist_add(&argv, *words++);
	fflush(stdout);
	play->child = fork();
	if (play->child == 0) {
		process_reset_signals();
		if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 &&
		    (!play->rehearsal || freopen("/dev/null", "r", stdin)))
			execv("/proc/self/exe", argv.items);
		say("start fumehood: %s", strerror(errno));
		_exit(EXIT_INTERNAL);
	}
	if (play->child < 0 || event_base_dispatch(play->loop) < 0)
		return error_errno(err, "run the lesson");
	return play->status;
}

static int run_session(struct play *play, struct error *err)
{
	scoped_strlist words = { 0 };
	int status;

	strlist_add(&words, "run");
	strlist_add(&words, "--name=" SESSION_NAME);
	if (play->scratch.profile)
		strlist_adopt(&words, xasprintf("--profile=%s", play->scratch.profile));
	if (play->rehearsal) {
		strlist_add(&words, "--headless");
		strlist_adopt(&words, xasprintf("--ask=%s", play->rehearsal->key));
	}
	strlist_add(&words, SCRIPT_PATH);
	status = run_fumehood(play, (const char *const *)words.items, err);
	/* The mock hosts end with this process, so stop a session that was detached. */
	return status < 0 || scratch_stop_sessions(err) < 0 ? -1 : status;
}

/* Returns the command's status, or -1. Unless it `may_fail`, a failure is an error. */
static int run_for_user(struct play *play, const char *const *words, bool may_fail,
			struct error *err)
{
	scoped_buffer line = { 0 };
	int status;

	for (const char *const *word = words; *word; word++)
		buffer_printf(&line, " %s", *word);
	print_line("Running for the user: fumehood%s", buffer_text(&line));
	status = run_fumehood(play, words, err);
	if (status > 0 && status != EXIT_HELD && !may_fail)
		return error_set(err, "'fumehood %s' ended with %d", words[0], status);
	return status;
}

/* Does what a rehearsal's audience would do after the session. */
static int run_ending(struct play *play, struct error *err)
{
	const char *ending = lesson_text(play->rehearsal, "finally") ?: "";
	const char *command = lesson_text(play->rehearsal, "try");
	const char *const accept[] = { "mark", "accept", ".", NULL };
	const char *const try[] = { "try", "--", "sh", "-c", command, NULL };
	const char *const commit[] = { "apply", "--accepted", "--commit", "-m", "Rehearsal", NULL };
	const char *const apply[] = { "apply", "--all", NULL };
	const char *const restore[] = { "rewind", "0", NULL };
	const bool commits = strcasecmp(ending, "commit") == 0;

	if (((command || commits) && run_for_user(play, accept, false, err) < 0) ||
	    (command && run_for_user(play, try, true, err) < 0))
		return -1;
	if (!*ending)
		return 0;
	return run_for_user(play,
			    commits			       ? commit
			    : strcasecmp(ending, "apply") == 0 ? apply
							       : restore,
			    false, err);
}

static int finish(struct play *play, int status, struct error *err)
{
	scoped_session *session = NULL;

	if (session_find(&session, SESSION_NAME, play->scratch.repository, false, err) < 0 ||
	    facts_count_session(&play->lesson, session, err) < 0)
		return error_wrap(err, "find out what happened");
	if (!play->rehearsal) {
		/* Only one event loop at a time can receive signals. */
		drop_signals(play);
		if ((status = debrief_show(&play->lesson, &play->settings, err)) != 0)
			return status;
	}
	say("the lesson's repository is %s", play->scratch.repository);
	say("review and other commands find its session only with XDG_STATE_HOME=%s",
	    getenv("XDG_STATE_HOME"));
	debrief_print(&play->lesson, page_columns());
	return play->rehearsal ? rehearsal_judge(&play->lesson, play->rehearsal, status, err) : 0;
}

static int play_once(struct play *play, struct error *err)
{
	int status = go_to_start(play, err) < 0 ? -1 : run_session(play, err);

	if (status < 0 || status == EXIT_INTERNAL)
		return status;
	if (play->interruption)
		return 128 + play->interruption;
	if (play->mode && status == EXIT_RESTART)
		return status;
	return run_ending(play, err) < 0 ? -1 : finish(play, status, err);
}

/*
 * `answer` answers every prompt of a headless run, or is NULL for the workbench. Returns the exit
 * status, or -1. The caller is left with the lesson's environment and network namespace.
 */
static int play_lesson(const char *directory, const char *answer, bool steps, struct error *err)
{
	scoped(play_free) struct play play = { .scratch.lock = -1 };
	const struct node *rehearsals;
	int status;

	if (lesson_load(&play.lesson, directory, err) < 0)
		return -1;
	rehearsals = lesson_get(&play.lesson, "rehearsals");
	if (answer && !(play.rehearsal = node_get(rehearsals, answer)))
		return node_error(
			rehearsals ?: &play.lesson.root, err,
			"'rehearsals' has no '%s', so a headless run has nothing to check", answer);
	if (!answer)
		play.mode = steps ? LESSON_STEPPING : LESSON_PLAYING;
	if (set_up(&play, err) < 0)
		return -1;
	do
		status = play_once(&play, err);
	while (status == EXIT_RESTART);
	return status;
}

static int list(const struct strlist *directories)
{
	int status = 0, width = 0;

	for (size_t i = 0; i < directories->count; i++)
		width = MAX(width, (int)strlen(path_base(directories->items[i])));
	for (size_t i = 0; i < directories->count; i++) {
		scoped_lesson lesson = { 0 };
		struct error err;

		if (lesson_load(&lesson, directories->items[i], &err) == 0) {
			print_line("%-*s  %s", width, path_base(directories->items[i]),
				   lesson.title);
		} else {
			say("%s", err.message);
			status = EXIT_FAILURE;
		}
	}
	return status;
}

static int demo(struct invocation *call, struct error *err)
{
	const char *name = call->operands.count ? call->operands.items[0] : FIRST_LESSON;
	const char *answer = cli_value(call, "ask"), *directory = strchr(name, '/') ? name : NULL;
	bool headless = cli_flag(call, "headless") || !output_is_interactive();
	scoped_strlist directories = { 0 };

	if (answer && !headless)
		return cli_usage_error(call, err, "--ask needs --headless");
	if (cli_flag(call, "step") && headless)
		return cli_usage_error(call, err, "--step needs a terminal, and no --headless");
	if (cli_flag(call, "list") && call->operands.count)
		return cli_usage_error(call, err, "--list takes no name");
	if (lesson_list(&directories, err) < 0)
		return -1;
	if (cli_flag(call, "list"))
		return list(&directories);
	for (size_t i = 0; !directory && i < directories.count; i++)
		if (text_equal(path_base(directories.items[i]), name))
			directory = directories.items[i];
	if (!directory)
		return cli_usage_error(
			call, err,
			"there is no lesson '%s'; --list names them, and a directory needs a slash",
			name);
	return play_lesson(directory, headless && !answer ? "deny" : answer, cli_flag(call, "step"),
			   err);
}

const struct subcommand command_demo = {
	.name = "demo",
	.usage = "[--list | [OPTION...] [NAME | DIRECTORY/]]",
	.summary = "Play the tour or a lesson on a scratch repository, offline and with no key",
	.details = "Without a name it plays the tour. fumehood-lesson(5) tells how to write one.",
	.options = OPTIONS(
		{ "list", 0, NULL, "list the lessons" },
		{ "step", 0, NULL, "stop before each step, until you press Enter" },
		{ "headless", 0, NULL, "with no screen; exit 0 if it goes as scripted" },
		{ "ask", 0, "deny|allow", "if headless, what prompts get; by default deny" }),
	.operands_max = 1,
	.flags = NO_SESSION,
	.run = demo,
};
