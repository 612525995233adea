#include "core/supervisor/commands.h"

#include "core/policy/assistant.h"
#include "core/supervisor/exec_hints.h"
#include "core/supervisor/trap_request.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define REPEAT_MS 1000
#define REFUSALS_MAX 4096
#define HINTS_MAX 16
#define RAN_BYTES_MAX 4096

struct commands {
	struct commands_spec spec;
	/* A shell tries the next directory of PATH after a denial, which must not prompt again. */
	struct {
		struct digest key;
		int64_t time_ms;
	} denied[32];
	size_t next_denied;
	struct table refusals; /* A refused system call is recorded once for each command. */
	struct table hints;    /* Those that a notice has been recorded for. */
};

struct commands *commands_new(struct commands_spec spec)
{
	struct commands *commands = xcalloc(1, sizeof(*commands));

	commands->spec = spec;
	return commands;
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

static bool was_just_denied(const struct commands *commands, const struct trap *trap)
{
	int64_t since_ms = clock_steady_ms() - REPEAT_MS;

	for (size_t i = 0; i < ARRAY_SIZE(commands->denied); i++)
		if (commands->denied[i].time_ms > since_ms && *commands->denied[i].key.hex &&
		    text_equal(commands->denied[i].key.hex, key_of(trap).hex))
			return true;
	return false;
}

static void find_absent_secrets(const struct commands *commands, struct action *action)
{
	scoped_strlist paths = { 0 };

	detectors_named_secrets(alerts_detectors(commands->spec.alerts), action, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_fd int fd =
			file_open_beneath(commands->spec.root, paths.items[i] + 1, O_PATH, 0);

		if (fd < 0 && errno == ENOENT)
			strlist_add(&action->exec.absent, paths.items[i]);
	}
}

/* The command's output is for the assistant, and the notice for the user. */
static void give_hint(struct commands *commands, const struct trap *trap)
{
	const struct rule *rule = policy_match(commands->spec.policy, KEY_HINTS, &trap->action);
	const char *listed = rule && !trap->action.housekeeping
				     ? policy_hint(commands->spec.policy, rule->pattern)
				     : NULL;
	scoped_free char *built_in = exec_hint(&trap->action, commands->spec.root);
	const char *hint = listed && !table_has(&commands->hints, listed) ? listed : built_in;

	if (!hint)
		return;
	trap_tell(trap, hint);
	if (commands->hints.count < HINTS_MAX && !table_put(&commands->hints, hint, commands))
		recorder_notice(commands->spec.recorder, "%s", hint);
}

static void on_decision(void *context, const struct decision *decision)
{
	struct trap *trap = context;
	struct commands *commands = trap->handler;
	struct error err;
	const struct decision unchecked = { .why = err.message };
	struct mcp_launch *launch = NULL;
	int64_t seq;

	give_hint(commands, trap);
	if (decision->verdict == VERDICT_ALLOW &&
	    mcp_launches_prepare(commands->spec.launches, trap, &launch, &err) < 0)
		decision = &unchecked;
	if (decision->verdict == VERDICT_ALLOW) {
		find_absent_secrets(commands, &trap->action);
		trap_hold(trap);
	}
	seq = trap_request_record(commands->spec.approvals, trap, decision);
	if (launch)
		mcp_launches_start(commands->spec.launches, launch, seq);
	if (seq > 0) {
		offers_note_exec(commands->spec.offers, &trap->action);
		checkpointer_command_starts(commands->spec.checkpointer, trap, seq);
		trap_allow(trap, seq);
	} else {
		size_t place = commands->next_denied++ % ARRAY_SIZE(commands->denied);

		commands->denied[place].key = key_of(trap);
		commands->denied[place].time_ms = clock_steady_ms();
	}
	trap_free(trap);
}

void commands_submit(struct commands *commands, struct trap *trap)
{
	if (was_just_denied(commands, trap)) {
		trap_return(trap, EPERM);
		trap_free(trap);
		return;
	}
	assistant_classify(commands->spec.policy, &trap->action);
	trap->handler = commands;
	trap_request_submit(commands->spec.approvals, trap, on_decision);
}

void commands_record_refusal(struct commands *commands, const struct trap *trap, const char *call)
{
	struct table *seen = &commands->refusals;
	scoped_free char *key = xasprintf("%s %jd", call, (intmax_t)trap->action.command);

	if (seen->count >= REFUSALS_MAX)
		table_free(seen, NULL);
	if (!table_put(seen, key, seen))
		recorder_add(commands->spec.recorder,
			     EVENT_OF(EVENT_REFUSED,
				      .refused = { call, trap->action.pid, trap->action.command }));
}

void commands_record_check(struct commands *commands, const struct exec_check *check)
{
	static const char *const names[] = { "same", "differs", "failed", "unchecked" };
	scoped_buffer line = { 0 };
	scoped_free char *message = NULL;
	int64_t seq;

	if (check->finding == FINDING_DIFFERS) {
		scoped_strlist words = { 0 };

		strlist_extend(&words, check->ran);
		redact_argv(commands->spec.redactor, &words);
		quote_words(&line, words.items, words.count);
		buffer_truncate(&line, RAN_BYTES_MAX);
	}
	seq = recorder_add(commands->spec.recorder,
			   EVENT_OF(EVENT_CHECK, .check = { names[check->finding], check->jail_pid,
							    check->seq, line.data }));
	if (check->finding != FINDING_DIFFERS)
		return;
	message = xasprintf("a process was about to run something other than %s as it was allowed, "
			    "so it was killed",
			    check->real_path);
	alerts_raise(commands->spec.alerts,
		     &(struct alert){ "switched-command", message, SEVERITY_HIGH,
				      .events = { check->seq, seq }, .cause = CAUSE_BLOCKED });
}

void commands_record_exit(struct commands *commands, int jail_pid, int code)
{
	recorder_add(commands->spec.recorder,
		     EVENT_OF(EVENT_EXIT, .exit = { jail_pid, { code >= 0, code } }));
	checkpointer_process_ended(commands->spec.checkpointer, jail_pid);
}
