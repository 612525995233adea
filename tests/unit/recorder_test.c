#include "core/supervisor/recorder.h"

#include <signal.h>
#include <sys/resource.h>

#include "tests/unit/unit.h"

#define PASSWORD "m4deUpValue7Kq2Zx"

static struct fixture {
	int dir, failures;
	struct journal *journal;
	struct redactor *redactor;
	struct recorder *recorder;
	struct buffer seen;  /* The names of the events that the hook got. */
	const char *warning; /* A notice for update_secrets to record. */
	bool is_in_hook;
} fixture;

/* A recorder lasts until its process exits. Keeping it here tells the leak checker so. */
static struct fixture *finished;
static size_t finished_count;

static void update_secrets(void *context UNUSED)
{
	assert_false(fixture.is_in_hook);
	fixture.is_in_hook = true;
	if (fixture.warning)
		recorder_notice(fixture.recorder, "%s", fixture.warning);
	fixture.is_in_hook = false;
}

/* Like a detector, it responds to one type of event by recording another. */
static void on_recorded(void *context UNUSED, const struct journal_event *event)
{
	assert_false(fixture.is_in_hook);
	fixture.is_in_hook = true;
	if (event->type == EVENT_RELAX)
		assert_int_equal(recorder_add(fixture.recorder, EVENT_OF(EVENT_PAUSE)),
				 event->seq + 1);
	buffer_printf(&fixture.seen, "%s ", journal_event_name(event));
	fixture.is_in_hook = false;
}

static void on_failed(void *context UNUSED)
{
	fixture.failures++;
}

static int set_up(void **state UNUSED)
{
	struct secret_scanner *scanner;
	struct error err;

	fixture = (struct fixture){ .dir = scratch_directory() };
	assert_int_equal(journal_open(&fixture.journal, fixture.dir, &err), 0);
	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	fixture.redactor = redactor_new(scanner, NULL);
	fixture.recorder = recorder_new(
		(struct recorder_hooks){ update_secrets, on_recorded, on_failed, NULL });
	recorder_attach(fixture.recorder, fixture.journal, fixture.redactor);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	struct error err;

	buffer_free(&fixture.seen);
	*array_push(finished, finished_count) = fixture;
	assert_int_equal(journal_close(fixture.journal, &err), 0);
	return close(fixture.dir);
}

TEST(a_secret_does_not_reach_the_journal)
{
	scoped_buffer stored = { 0 };

	recorder_release_notices(fixture.recorder);
	recorder_notice(fixture.recorder, "fetch https://me:%s@a.org/", PASSWORD);
	assert_int_equal(file_read(fixture.dir, JOURNAL_FILE, &stored, 4096), 0);
	assert_has(stored.data, "https://me:" REDACTED "@a.org/");
	assert_null(strstr(stored.data, PASSWORD));
}

TEST(notices_wait_until_they_are_released)
{
	recorder_notice(fixture.recorder, "early");
	assert_int_equal(recorder_add(fixture.recorder, EVENT_OF(EVENT_UNPAUSE)), 1);
	recorder_release_notices(fixture.recorder);
	assert_string_equal(fixture.seen.data, "unpause notice ");
}

TEST(what_hooks_record_is_delivered_in_order_before_the_call_returns)
{
	recorder_release_notices(fixture.recorder);
	fixture.warning = "a file could not be read";
	assert_int_equal(recorder_add(fixture.recorder, EVENT_OF(EVENT_RELAX)), 2);
	assert_string_equal(fixture.seen.data, "notice relax pause ");
}

TEST(an_event_that_cannot_be_written_is_a_failure)
{
	struct rlimit limit;
	int64_t seq;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, limit.rlim_max });
	seq = recorder_add(fixture.recorder, EVENT_OF(EVENT_PAUSE));
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_int_equal(seq, -1);
	assert_int_equal(fixture.failures, 1);
	assert_int_equal(fixture.seen.length, 0);
	assert_has(recorder_failure(fixture.recorder), "nothing runs unrecorded");
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN(WITH_FIXTURE(a_secret_does_not_reach_the_journal),
    WITH_FIXTURE(notices_wait_until_they_are_released),
    WITH_FIXTURE(what_hooks_record_is_delivered_in_order_before_the_call_returns),
    WITH_FIXTURE(an_event_that_cannot_be_written_is_a_failure))
