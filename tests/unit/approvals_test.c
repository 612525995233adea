/* The approval queue, with a real policy, journal and detectors, and made-up actions. */
#include "core/supervisor/approvals.h"

#include "core/policy/remembered.h"
#include "core/policy/rule.h"
#include "core/supervisor/alerts.h"
#include "tests/unit/unit.h"

#define PROFILE                                                                                    \
	"commands: {default: ask, allow: [ls, sh], deny: [rm]}\n"                                  \
	"network: {default: ask, allow: [a.org]}\n"

/* Stands for a process that waits for its verdict. */
struct caller {
	struct action action;
	bool is_gone, may_go_ahead;
	int replies;
	enum decider by;
};

static struct fixture {
	struct event_base *loop;
	struct session session;
	struct policy policy;
	struct run run;
	struct journal *journal;
	struct redactor *redactor;
	struct recorder *recorder;
	struct alerts *alerts;
	struct verdicts *verdicts;
	struct approvals *approvals;
	struct caller callers[8];
	size_t caller_count;
	int64_t last_prompt;
} fixture;

/* The supervisor's modules last until it exits. Keeping them here tells the leak checker so. */
static struct fixture *finished;
static size_t finished_count;

static struct error err;

static void ignore(void *context UNUSED)
{
}

static void ignore_effect(void *context UNUSED, enum run_effect effect UNUSED)
{
}

static void on_recorded(void *context UNUSED, const struct journal_event *event)
{
	if (event->type == EVENT_PROMPT)
		fixture.last_prompt = event->seq;
	alerts_observe(fixture.alerts, event);
}

static void start(enum ask_mode ask, const char *yaml)
{
	struct fixture *f = &fixture;
	scoped_yaml_file root = { 0 };
	scoped_free char *link = NULL;
	struct secret_scanner *scanner = NULL;
	struct profile *profile;

	*f = (struct fixture){ event_base_new(), .session.dir = scratch_directory(),
			       .policy.home = xstrdup("/home/u"), .run.apply = ignore_effect };
	link = xasprintf("/proc/self/fd/%d", f->session.dir);
	f->session.path = f->session.workspace = realpath(link, NULL);
	setenv("XDG_STATE_HOME", f->session.path, true);
	profile = array_push(f->policy.layers, f->policy.count);
	profile->name = xstrdup("test");
	if (yaml_file_parse(&root, "test.yaml", yaml, strlen(yaml), &err) < 0 ||
	    profile_read(profile, &root, &err) < 0 ||
	    journal_open(&f->journal, f->session.dir, &err) < 0 ||
	    secrets_load(&scanner, "profiles/" SECRET_RULES, &err) < 0)
		fail_msg("%s", err.message);
	f->redactor = redactor_new(scanner, NULL);
	f->recorder = recorder_new((struct recorder_hooks){ ignore, on_recorded, ignore, NULL });
	recorder_attach(f->recorder, f->journal, f->redactor);
	f->alerts = alerts_new(&f->policy, f->redactor, f->recorder, &f->run, ask);
	assert_int_equal(
		verdicts_open(&f->verdicts, &f->policy, f->redactor, &f->session, ask, &err), 0);
	f->approvals = approvals_new(f->loop, f->verdicts, f->recorder, f->redactor, &f->run);
	run_handle(&f->run, RUN_ON_START);
}

static int tear_down(void **state UNUSED)
{
	approvals_close(fixture.approvals);
	for (size_t i = 0; i < fixture.caller_count; i++) {
		assert_int_equal(fixture.callers[i].replies, 1);
		action_free(&fixture.callers[i].action);
	}
	policy_free(&fixture.policy);
	free(fixture.session.path);
	*array_push(finished, finished_count) = fixture;
	assert_int_equal(journal_close(fixture.journal, &err), 0);
	return close(fixture.session.dir);
}

static bool is_alive(void *caller)
{
	return !((struct caller *)caller)->is_gone;
}

static void on_reply(void *context, const struct decision *decision)
{
	struct caller *caller = context;

	caller->replies++;
	caller->by = decision->by;
	caller->may_go_ahead = approvals_record(fixture.approvals, &caller->action, decision) > 0;
}

static struct caller *submit(struct action action, int64_t line)
{
	struct caller *caller = &fixture.callers[fixture.caller_count++];

	caller->action = action;
	approvals_submit(
		fixture.approvals,
		(struct approval_request){ &caller->action, line, is_alive, on_reply, caller });
	return caller;
}

static struct action command(const char *words)
{
	struct action action = { .type = ACTION_EXEC, .exec.role = ROLE_COMMAND };

	assert_int_equal(command_pattern_parse(&action.exec.argv, words, &err), 0);
	action.exec.path = path_join("/usr/bin", action.exec.argv.items[0]);
	action.exec.real_path = xstrdup(action.exec.path);
	return action;
}

static struct action connection(const char *host)
{
	return (struct action){ ACTION_CONNECT, .net = { .host = xstrdup(host), .port = 443 } };
}

/* Answers the newest prompt. */
static int answer(enum answer_verdict verdict, enum answer_scope scope, const char *pattern)
{
	const struct ipc_answer given = { .prompt = fixture.last_prompt,
					  .verdict = verdict,
					  .scope = scope,
					  .note = "",
					  .pattern = pattern };

	return approvals_answer(fixture.approvals, &given, &err);
}

static size_t count_prompts(void)
{
	scoped_json *prompts = approvals_pending(fixture.approvals);

	return json_array_size(prompts);
}

TEST(a_rule_replies_at_once)
{
	start(ASK_WAIT, PROFILE);
	assert_true(submit(command("ls"), 0)->may_go_ahead);
	assert_false(submit(command("rm"), 0)->may_go_ahead);
	assert_int_equal(count_prompts(), 0);
}

TEST(without_prompts_the_ask_mode_decides)
{
	const struct caller *caller;

	start(ASK_DENY, PROFILE);
	caller = submit(command("make"), 0);
	assert_false(caller->may_go_ahead);
	assert_int_equal(caller->by, BY_UNATTENDED);
}

TEST(identical_actions_share_a_prompt_and_an_answer)
{
	struct caller *first, *second, *gone;

	start(ASK_WAIT, PROFILE);
	first = submit(command("make"), 0);
	second = submit(command("make"), 0);
	gone = submit(command("make"), 0);
	gone->is_gone = true;
	assert_int_equal(count_prompts(), 1);
	assert_int_equal(first->replies, 0);
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_ONCE, NULL), 0);
	assert_true(first->may_go_ahead && second->may_go_ahead);
	assert_false(gone->may_go_ahead);
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_ONCE, NULL), -1);
	assert_has(err.message, "is not waiting");
	assert_int_equal(submit(command("make"), 0)->replies, 0);
}

TEST(a_saved_pattern_answers_the_other_prompts_that_it_matches)
{
	const struct caller *other;

	start(ASK_WAIT, PROFILE);
	other = submit(command("make all"), 0);
	submit(command("make test"), 0);
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_SESSION, "cargo *"), -1);
	assert_int_equal(count_prompts(), 2);
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_SESSION, "make *"), 0);
	assert_true(other->may_go_ahead);
	assert_true(submit(command("make clean"), 0)->may_go_ahead);
}

static void save_elsewhere(enum verdict verdict, char *pattern)
{
	scoped_policy other = { 0 };

	assert_int_equal(remembered_add(&other, &fixture.session, SCOPE_ALWAYS, ACTION_EXEC,
					verdict, &(struct strlist){ &pattern, 1 }, NULL, &err),
			 0);
}

TEST(a_rule_from_another_session_settles_prompts_but_undoes_no_denial)
{
	const struct caller *waiting;

	start(ASK_WAIT, PROFILE);
	waiting = submit(command("make"), 0);
	save_elsewhere(VERDICT_ALLOW, "make");
	save_elsewhere(VERDICT_ALLOW, "rm");
	assert_false(submit(command("rm"), 0)->may_go_ahead);
	event_base_loop(fixture.loop, EVLOOP_ONCE);
	assert_true(waiting->may_go_ahead);
	waiting = submit(command("cc"), 0);
	save_elsewhere(VERDICT_DENY, "cc");
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_ONCE, NULL), -1);
	assert_false(waiting->may_go_ahead);
}

TEST(a_tightened_session_takes_only_denials_from_others_until_it_is_relaxed)
{
	const struct caller *waiting;

	start(ASK_WAIT, PROFILE);
	save_elsewhere(VERDICT_ALLOW, "tar");
	assert_true(submit(command("tar"), 0)->may_go_ahead);
	fixture.policy.tightened = true;
	waiting = submit(command("make"), 0);
	save_elsewhere(VERDICT_ALLOW, "make");
	save_elsewhere(VERDICT_DENY, "ls");
	assert_false(submit(command("ls"), 0)->may_go_ahead);
	submit(command("cc"), 0);
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_ALWAYS, NULL), 0);
	assert_true(submit(command("cc"), 0)->may_go_ahead);
	assert_true(submit(command("tar"), 0)->may_go_ahead);
	assert_int_equal(waiting->replies, 0);
	assert_true(verdicts_relax(fixture.verdicts));
	approvals_reconsider(fixture.approvals);
	assert_true(waiting->may_go_ahead);
}

TEST(an_allowed_line_covers_only_its_own_commands)
{
	start(ASK_WAIT, PROFILE);
	submit(command("make"), 7);
	assert_int_equal(answer(ANSWER_ALLOW, ANSWER_LINE, NULL), 0);
	assert_true(submit(command("cc"), 7)->may_go_ahead);
	assert_false(submit(command("rm"), 7)->may_go_ahead);
	assert_int_equal(submit(command("cc"), 8)->replies, 0);
	assert_int_equal(submit(connection("b.org"), 7)->replies, 0);
}

TEST(a_prompt_is_withdrawn_when_nobody_waits)
{
	struct caller *caller;

	start(ASK_WAIT, PROFILE);
	caller = submit(command("make"), 0);
	caller->is_gone = true;
	event_base_loop(fixture.loop, EVLOOP_ONCE);
	assert_int_equal(count_prompts(), 0);
	assert_false(caller->may_go_ahead);
}

TEST(a_pause_defers_even_an_allowed_action)
{
	const struct caller *caller;

	start(ASK_WAIT, PROFILE);
	run_handle(&fixture.run, RUN_ON_PAUSE);
	caller = submit(command("ls"), 0);
	approvals_reconsider(fixture.approvals);
	assert_int_equal(caller->replies, 0);
	run_handle(&fixture.run, RUN_ON_UNPAUSE);
	approvals_reconsider(fixture.approvals);
	assert_true(caller->may_go_ahead);
}

TEST(closing_denies_what_waits_and_what_would_wait)
{
	start(ASK_WAIT, PROFILE);
	submit(command("make"), 0);
	run_handle(&fixture.run, RUN_ON_PAUSE);
	submit(command("ls"), 0);
	approvals_close(fixture.approvals);
	submit(command("cc"), 0);
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(fixture.callers[i].replies, 1);
		assert_false(fixture.callers[i].may_go_ahead);
	}
}

TEST(a_distrusted_host_needs_a_new_answer)
{
	const struct caller *caller;

	start(ASK_WAIT, PROFILE);
	assert_true(submit(connection("a.org"), 0)->may_go_ahead);
	verdicts_distrust_hosts(fixture.verdicts);
	caller = submit(connection("a.org"), 0);
	assert_int_equal(count_prompts(), 1);
	assert_true(verdicts_relax(fixture.verdicts));
	approvals_reconsider(fixture.approvals);
	assert_true(caller->may_go_ahead);
}

TEST(an_action_whose_alert_stops_the_jail_does_not_go_ahead)
{
	struct action shell = command("sh");

	start(ASK_WAIT, PROFILE "alerts: {high: stop}\n");
	shell.exec.on_socket = true;
	assert_false(submit(shell, 0)->may_go_ahead);
	assert_int_equal(fixture.run.state, RUN_HALTED);
	assert_false(submit(command("ls"), 0)->may_go_ahead);
}

#define WITH_FIXTURE(test) cmocka_unit_test_teardown(test, tear_down)

RUN(WITH_FIXTURE(a_rule_replies_at_once), WITH_FIXTURE(without_prompts_the_ask_mode_decides),
    WITH_FIXTURE(identical_actions_share_a_prompt_and_an_answer),
    WITH_FIXTURE(a_saved_pattern_answers_the_other_prompts_that_it_matches),
    WITH_FIXTURE(a_rule_from_another_session_settles_prompts_but_undoes_no_denial),
    WITH_FIXTURE(a_tightened_session_takes_only_denials_from_others_until_it_is_relaxed),
    WITH_FIXTURE(an_allowed_line_covers_only_its_own_commands),
    WITH_FIXTURE(a_prompt_is_withdrawn_when_nobody_waits),
    WITH_FIXTURE(a_pause_defers_even_an_allowed_action),
    WITH_FIXTURE(closing_denies_what_waits_and_what_would_wait),
    WITH_FIXTURE(a_distrusted_host_needs_a_new_answer),
    WITH_FIXTURE(an_action_whose_alert_stops_the_jail_does_not_go_ahead))
