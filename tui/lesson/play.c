#include "tui/lesson/play.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/util/loop.h"
#include "core/util/process.h"
#include "tui/lesson/debrief.h"
#include "tui/lesson/rehearsal.h"
#include "tui/lesson/repository.h"
#include "tui/lesson/scratch.h"
#include "tui/lesson/script.h"
#include "tui/output/output.h"
#include "tui/screens/workbench.h"

#define SESSION_NAME "demo"
#define COLUMNS_MIN 40
#define COLUMNS_PLAIN 80
#define COLUMNS_MAX 100

static const int watched_signals[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT };

struct play {
	const struct lesson *lesson;
	const char *answer;
	const struct node *rehearsal; /* This is NULL unless the lesson runs headless. */
	struct scratch scratch;
	struct hosts hosts;
	struct event_base *loop;
	struct event *signals[ARRAY_SIZE(watched_signals)];
	pid_t child;
	int status, interruption;
};

static void play_free(struct play *play)
{
	for (size_t i = 0; i < ARRAY_SIZE(play->signals); i++)
		loop_drop(&play->signals[i]);
	hosts_close(&play->hosts);
	if (play->loop)
		event_base_free(play->loop);
	scratch_close(&play->scratch);
}

static int check_needs(const struct lesson *lesson, struct error *err)
{
	node_foreach(program, lesson_get(lesson, "needs"))
		if (!process_is_installed(program->text, SCRATCH_PATH))
			return error_set(err,
					 "this lesson needs %s, which is not in %s; install it",
					 program->text, SCRATCH_PATH);
	return 0;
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
	scoped_settings settings = { 0 };
	scoped_buffer script = { 0 };

	if (check_needs(play->lesson, err) < 0 || settings_load(&settings, err) < 0 ||
	    script_write(&script, play->lesson, &settings.keymap,
			 play->rehearsal ? page_columns() : workbench_pane_size().ws_col,
			 err) < 0 ||
	    scratch_enter(&play->scratch, play->lesson, &settings, err) < 0 ||
	    repository_make(play->lesson, play->scratch.repository, script.data, err) < 0)
		return -1;
	play->loop = event_base_new();
	if (!play->loop)
		return error_errno(err, "make an event loop");
	signal(SIGPIPE, SIG_IGN);
	for (size_t i = 0; i < ARRAY_SIZE(watched_signals); i++)
		play->signals[i] = loop_on_signal(play->loop, watched_signals[i], on_signal, play);
	return hosts_open(&play->hosts, play->lesson, play->loop, err);
}

static _Noreturn void exec_fumehood(const struct strlist *argv, bool takes_input)
{
	process_reset_signals();
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 &&
	    (takes_input || freopen("/dev/null", "r", stdin)))
		execv("/proc/self/exe", argv->items);
	say("start fumehood: %s", strerror(errno));
	_exit(EXIT_INTERNAL);
}

/* Runs one of our own commands on the lesson's repository, and serves the hosts meanwhile. */
static int call(struct play *play, const char *const *words, struct error *err)
{
	scoped_strlist argv = { 0 };

	strlist_add(&argv, "fumehood");
	strlist_add(&argv, "-C");
	strlist_add(&argv, play->scratch.repository);
	while (*words)
		strlist_add(&argv, *words++);
	fflush(stdout);
	play->child = fork();
	if (play->child == 0)
		exec_fumehood(&argv, !play->rehearsal);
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
		strlist_adopt(&words, xasprintf("--ask=%s", play->answer));
	}
	strlist_add(&words, SCRIPT_PATH);
	status = call(play, (const char *const *)words.items, err);
	/* The mock hosts end with this process, so stop a session that was detached. */
	return status < 0 || scratch_stop_sessions(err) < 0 ? -1 : status;
}

static int run_final_command(struct play *play, struct error *err)
{
	const char *const *words = rehearsal_last_command(play->rehearsal);
	int status;

	if (!words)
		return 0;
	print_line("Running for the user: fumehood %s %s", words[0], words[1]);
	status = call(play, words, err);
	if (status > 0 && status != EXIT_HELD)
		return error_set(err, "'fumehood %s' ended with %d", words[0], status);
	return MIN(status, 0);
}

static int finish(const struct play *play, int status, struct error *err)
{
	scoped_session *session = NULL;
	scoped_lesson_facts facts = { 0 };
	scoped_strlist faults = { 0 };

	if (session_find(&session, SESSION_NAME, play->scratch.repository, false, err) < 0 ||
	    lesson_facts_gather(&facts, play->lesson, session, &play->hosts, err) < 0)
		return error_wrap(err, "find out what happened");
	say("the lesson's repository is %s", play->scratch.repository);
	say("review and other commands find its session only with XDG_STATE_HOME=%s",
	    getenv("XDG_STATE_HOME"));
	debrief_print(play->lesson, &facts, page_columns());
	if (!play->rehearsal)
		return 0;
	rehearsal_judge(play->rehearsal, &facts, status, &faults);
	say_each("", &faults);
	if (faults.count)
		return error_set(err, "the lesson did not go as scripted");
	say("the lesson went as scripted");
	return 0;
}

int play_lesson(const struct lesson *lesson, const char *answer, struct error *err)
{
	scoped(play_free) struct play play = { lesson, answer, .scratch.lock = -1 };
	int status;

	if ((answer && !(play.rehearsal = rehearsal_find(lesson, answer, err))) ||
	    set_up(&play, err) < 0)
		return -1;
	status = run_session(&play, err);
	if (status < 0 || status == EXIT_INTERNAL)
		return status;
	if (play.interruption)
		return 128 + play.interruption;
	return run_final_command(&play, err) < 0 ? -1 : finish(&play, status, err);
}
