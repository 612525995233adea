/* A journal, through everything that reads one. */
#include "core/detect/capabilities.h"
#include "core/detect/detectors.h"
#include "core/detect/learn.h"
#include "core/event/chain.h"
#include "core/event/describe.h"
#include "core/event/timeline.h"
#include "core/util/json.h"
#include "tests/fuzz/readers.h"
#include "tests/fuzz/support.h"

static struct policy policy, strict;
static struct session *session;
static struct redactor *redactor;

void fuzz_set_up(void)
{
	require(redactor_open(&redactor, NULL, &ignored) == 0);
	load_policy(&policy, "claude", "default");
	load_policy(&strict, "sh", "strict");
	session = empty_session();
}

static void check_round_trip(struct bytes line)
{
	scoped_json *value = json_parse_line(line.data, line.length);
	scoped_json *again = NULL;
	scoped_buffer written = { 0 };

	if (!value)
		return;
	json_add_line(&written, value);
	again = json_parse_line(written.data, written.length);
	require(json_equal(again, value));
	buffer_truncate(&written, written.length - 1);
	require_sanitize(&written, "");
}

static int64_t on_alert(void *context UNUSED, const struct alert *alert)
{
	journal_event_free(alert_to_event(alert));
	return 1;
}

static void on_repeat(void *context UNUSED, const struct journal_event *event UNUSED)
{
}

static void fold(struct timeline *timeline)
{
	struct detectors *detectors = detectors_new(
		&policy, (struct detector_hooks){ on_alert, on_repeat, .context = NULL });
	scoped_journal_walk walk = journal_walk(session->dir, &ignored);
	scoped_buffer text = { 0 };

	require(walk.result == 0);
	while (journal_next(&walk)) {
		const struct journal_event *event = walk.event;

		timeline_add(timeline, event);
		event_describe(&text, event);
		if (journal_event_has_action(event))
			risk_add_text(&text, risk_of(event, timeline));
		detectors_add(detectors, event);
	}
	detectors_flush(detectors);
	detectors_free(detectors);
}

static void seek(struct timeline *timeline)
{
	const struct timeline end = *timeline;
	const int64_t stops[] = { end.seq / 2, 0, end.seq / 3, end.seq - 1, end.seq };

	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		struct table paths = { 0 };

		timeline_seek(timeline, MAX(stops[i], 0));
		timeline_seq_at(timeline, timeline_time_of(timeline, timeline->seq));
		timeline_next_change(timeline);
		timeline_next_alert_or_denial(timeline, i % 2);
		timeline_last_write(timeline, "a.txt", timeline_saved_ahead(timeline, &paths));
		table_free(&paths, NULL);
	}
	require(timeline->execution_count == end.execution_count &&
		timeline->file_count == end.file_count && timeline->host_count == end.host_count &&
		timeline->moment_count == end.moment_count);
}

void fuzz_one(struct bytes input)
{
	scoped_timeline timeline = { .keeps_steps = true };
	scoped_capabilities capabilities = { 0 };
	scoped_chain chain = { 0 };
	scoped_buffer profile = { 0 };

	for (struct bytes rest = input; rest.length;)
		check_round_trip(take_line(&rest));
	bytes_save(session->dir, JOURNAL_FILE, input);
	fold(&timeline);
	seek(&timeline);
	chain_follow(&chain, session->dir, &ignored);
	capabilities_read(&capabilities, session->dir, &timeline, NULL, NULL, &ignored);
	learn_profile(&profile, session->dir, &timeline, &strict, redactor, &ignored);
	require_sanitize(&profile, "\n");
	/* A report costs more than all the rest. */
	if (timeline.seq && input.length % 8 == 0)
		read_as_report(session);
}
