#include "core/supervisor/commands.h"

#include "core/event/command_line.h"
#include "core/policy/assistant.h"
#include "core/policy/glob.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/checkpointer.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/trap_request.h"
#include "core/supervisor/watchdog.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"

#define REPEAT_MS 1000
#define REFUSALS_MAX 4096
#define RAN_BYTES_MAX 4096

/* A shell that is refused one entry of PATH tries the next, which is no new question. */
struct commands {
	struct {
		struct digest key;
		int64_t time_ms;
	} refused[32];
	size_t next;
	struct table refusals;	/* Each call once for each command. */
	struct table explained; /* The hidden paths that have had their notice. */
};

struct commands *commands_new(void)
{
	return xcalloc(1, sizeof(struct commands));
}

static struct digest key_of(const struct trap *trap)
{
	const struct action *action = &trap->action;
	struct hasher *hasher = hasher_new();

	hasher_add(hasher, &trap->pid, sizeof(trap->pid));
	hasher_add_text(hasher, path_base(action->exec.path));
	for (size_t i = 0; i < action->exec.argv.count; i++)
		hasher_add_text(hasher, action->exec.argv.items[i]);
	return hasher_finish(hasher);
}

static bool was_just_refused(const struct commands *commands, const struct trap *trap)
{
	int64_t since_ms = clock_steady_ms() - REPEAT_MS;

	for (size_t i = 0; i < ARRAY_SIZE(commands->refused); i++)
		if (commands->refused[i].time_ms > since_ms && *commands->refused[i].key.hex &&
		    text_equal(commands->refused[i].key.hex, key_of(trap).hex))
			return true;
	return false;
}

static void find_absent_secrets(const struct supervisor *supervisor, struct action *action)
{
	scoped_strlist paths = { 0 };

	detectors_named_secrets(alerts_detectors(supervisor->alerts), action, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_fd int fd =
			file_open_beneath(supervisor->sandbox->root, paths.items[i] + 1, O_PATH, 0);

		if (fd < 0 && errno == ENOENT)
			strlist_add(&action->exec.absent, paths.items[i]);
	}
}

/* The command will only say that there is no such file, though the user can see it. */
static void explain_hidden_files(struct supervisor *supervisor, const struct action *action)
{
	scoped_strlist paths = { 0 };

	if (supervisor->overlay.hidden.count && !action->housekeeping)
		command_line_files(action, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const char *inside = path_beneath(paths.items[i], supervisor->session->workspace);
		scoped_free char *hidden =
			inside ? hidden_find(&supervisor->overlay.hidden, inside) : NULL;
		scoped_buffer pattern = { 0 };

		if (!hidden || table_put(&supervisor->commands->explained, hidden, supervisor))
			continue;
		glob_add_literal(&pattern, hidden);
		recorder_notice(supervisor->recorder,
				"%s is hidden; to show it to new sessions, add '!%s' to files.hide",
				hidden, pattern.data);
	}
}

static void on_decision(void *context, struct trap *trap, const struct decision *decision)
{
	struct supervisor *supervisor = context;
	struct commands *commands = supervisor->commands;
	int64_t seq;

	if (decision->verdict == VERDICT_ALLOW) {
		find_absent_secrets(supervisor, &trap->action);
		explain_hidden_files(supervisor, &trap->action);
		trap_hold(trap);
	}
	seq = trap_request_record(supervisor->approvals, trap, decision);

	if (seq > 0) {
		checkpointer_command_starts(supervisor->checkpointer, trap, seq);
		trap_allow(trap, seq);

		watchdog_note_start(supervisor->watchdog);
	} else {
		size_t place = commands->next++ % ARRAY_SIZE(commands->refused);

		commands->refused[place].key = key_of(trap);
		commands->refused[place].time_ms = clock_steady_ms();
	}
	trap_free(trap);
}

void commands_submit(struct supervisor *supervisor, struct trap *trap)
{
	if (was_just_refused(supervisor->commands, trap)) {
		trap_return(trap, EPERM);
		trap_free(trap);
		return;
	}
	assistant_classify(&supervisor->policy, &trap->action);
	trap_request_submit(supervisor->approvals, trap, on_decision, supervisor);
}

void commands_refused(void *context, const struct trap *trap, const char *call)
{
	struct supervisor *supervisor = context;
	struct table *told = &supervisor->commands->refusals;
	scoped_free char *key = xasprintf("%s %jd", call, (intmax_t)trap->action.command);

	if (told->count >= REFUSALS_MAX)
		table_free(told, NULL);
	if (!table_put(told, key, told))
		recorder_add(supervisor->recorder,
			     EVENT_OF(EVENT_REFUSED,
				      .refused = { call, trap->action.pid, trap->action.command }));
}

void commands_found(void *context, const struct exec_check *check)
{
	static const char *const names[] = { "same", "differs", "failed", "unchecked" };
	const struct supervisor *supervisor = context;
	scoped_buffer line = { 0 };
	scoped_free char *message = NULL;
	int64_t seq;

	if (check->finding == FINDING_DIFFERS) {
		scoped_strlist words = { 0 };

		strlist_extend(&words, check->ran);
		redact_argv(supervisor->redactor, &words);
		quote_words(&line, words.items, words.count);
		buffer_truncate(&line, RAN_BYTES_MAX);
	}
	seq = recorder_add(supervisor->recorder,
			   EVENT_OF(EVENT_CHECK, .check = { names[check->finding], check->jail_pid,
							    check->seq, line.data }));
	if (check->finding != FINDING_DIFFERS)
		return;
	message = xasprintf("a process was about to run something other than %s as it was allowed, "
			    "so it was killed",
			    check->real_path);
	alerts_raise(supervisor->alerts,
		     &(struct alert){ "switched-command", message, SEVERITY_HIGH,
				      .events = { check->seq, seq }, .cause = CAUSE_BLOCKED });
}

void commands_ended(void *context, int jail_pid, int code)
{
	struct supervisor *supervisor = context;

	decoys_poll(supervisor->decoys); /* While the process can still be named for a read. */
	recorder_add(supervisor->recorder,
		     EVENT_OF(EVENT_EXIT, .exit = { jail_pid, { code >= 0, code } }));
	checkpointer_process_ended(supervisor->checkpointer, jail_pid);
}
