#include "core/event/journal.h"

#include "core/event/command_line.h"
#include "core/event/recording.h"
#include "core/event/recording_index.h"
#include "core/event/timeline.h"
#include "tests/unit/unit.h"

static void append(int dir, int count)
{
	struct journal *journal;
	struct error err;

	assert_int_equal(journal_open(&journal, dir, &err), 0);
	while (count--) {
		const char *padding = &"0123456789012345678901234567890"[count % 31];

		assert_true(journal_append(journal,
					   EVENT_OF(EVENT_NOTICE, .notice.message = padding),
					   &err) > 0);
	}
	assert_int_equal(journal_close(journal, &err), 0);
}

TEST(a_torn_line_is_dropped_and_every_event_is_found)
{
	scoped_fd int dir = scratch_directory();
	scoped_fd int fd = -1;
	struct error err;

	append(dir, 100);
	fd = openat(dir, JOURNAL_FILE, O_WRONLY | O_APPEND);
	assert_int_equal(file_write_all(fd, "{\"seq\":101,\"ti", 14), 0);
	append(dir, 100);
	for (int seq = 1; seq <= 201; seq++) {
		scoped_event *event = journal_find(dir, seq, &err);

		assert_int_equal(event ? event->seq : 0, seq <= 200 ? seq : 0);
	}
}

static void fold(struct timeline *timeline, const char *text)
{
	scoped_free char *quoted = xstrdup(text);
	scoped_json *event = NULL;
	scoped_event *typed = NULL;

	for (char *at = quoted; (at = strchr(at, '`'));)
		*at = '"';
	event = json_loads(quoted, 0, NULL);
	assert_non_null(event);
	field_set_number(event, "seq", timeline->seq + 1);
	if (!json_object_get(event, "verdict"))
		field_set_text(event, "verdict", "allow");
	typed = journal_event_from_json(field_text(event, "type"), event);
	timeline_add(timeline, typed);
}

TEST(housekeeping_folds_and_the_models_command_stands_alone)
{
	scoped_timeline timeline = { 0 };

	fold(&timeline, "{`type`:`start`,`argv`:[`/opt/claude`]}");
	fold(&timeline,
	     "{`type`:`exec`,`pid`:2,`path`:`/opt/claude`,`argv`:[`claude`],`role`:`assistant`}");
	fold(&timeline, "{`type`:`exec`,`pid`:3,`path`:`/bin/"
			"git`,`argv`:[`git`,`status`],`command`:2,`housekeeping`:true}");
	fold(&timeline, "{`type`:`exec`,`pid`:4,`path`:`/bin/bash`,`role`:`shell`,`command`:2,"
			"`argv`:[`bash`,`-c`,`eval 'make test'`],`label`:`make test`}");
	fold(&timeline,
	     "{`type`:`exec`,`pid`:5,`path`:`/bin/make`,`argv`:[`make`,`test`],`command`:4}");
	fold(&timeline, "{`type`:`exec`,`pid`:6,`path`:`/bin/"
			"git`,`argv`:[`git`],`command`:5,`verdict`:`deny`}");
	fold(&timeline, "{`type`:`exit`,`pid`:4,`status`:2}");
	fold(&timeline, "{`type`:`from the future`}");
	assert_ptr_equal(timeline_execution(&timeline, 3)->above, timeline_execution(&timeline, 2));
	assert_null(timeline_execution(&timeline, 4)->above);
	assert_string_equal(timeline_execution(&timeline, 4)->line, "make test");
	assert_int_equal(timeline_execution(&timeline, 4)->descendants, 2);
	assert_int_equal(timeline_execution(&timeline, 4)->status, 2);
	assert_true(timeline_execution(&timeline, 4)->notable);
	assert_ptr_equal(execution_author(timeline_execution(&timeline, 6)),
			 timeline_execution(&timeline, 5));
}

static void describe(struct buffer *out, const struct timeline *timeline)
{
	buffer_printf(out, "%zu %zu %zu %d %d %jd %ju;", timeline->moment_count, timeline->denials,
		      timeline->prompt_count, timeline->paused, timeline->tightened,
		      (intmax_t)timeline->checkpoint, (uintmax_t)timeline->input_tokens);
	for (struct execution **run = timeline->executions;
	     run < timeline->executions + timeline->execution_count; run++)
		buffer_printf(out, "run %d %d %u %d %d;", (*run)->state, (*run)->status,
			      (*run)->descendants, (*run)->notable, (*run)->first_below != NULL);
	for (size_t i = 0; i < timeline->file_count; i++)
		buffer_printf(out, "file %d %d %d;", timeline->files[i]->author != NULL,
			      timeline->files[i]->op, timeline->files[i]->denied);
	for (size_t i = 0; i < timeline->host_count; i++)
		buffer_printf(out, "host %u %u %ju;", timeline->hosts[i]->allowed,
			      timeline->hosts[i]->requests, (uintmax_t)timeline->hosts[i]->sent);
	for (size_t i = 0; i < timeline->alert_count; i++)
		buffer_printf(out, "alert %ju;", (uintmax_t)timeline->alerts[i].count);
}

TEST(seeking_gives_what_folding_that_far_gives)
{
	static const char *const events[] = {
		"{`type`:`start`}",
		"{`type`:`exec`,`pid`:2,`path`:`/bin/make`}",
		"{`type`:`exec`,`pid`:3,`path`:`/bin/cc`,`command`:2}",
		"{`type`:`write`,`path`:`a`,`op`:`create`,`command`:3}",
		"{`type`:`write`,`path`:`a`,`op`:`rename`,`to`:`b`,`verdict`:`deny`}",
		"{`type`:`prompt`,`action`:`connect`,`host`:`h`,`port`:1}",
		"{`type`:`answer`,`prompt`:6}",
		"{`type`:`connect`,`host`:`h`,`port`:1}",
		"{`type`:`http`,`host`:`h`,`port`:1}",
		"{`type`:`traffic`,`host`:`h`,`port`:1,`sent`:9}",
		"{`type`:`message`,`input_tokens`:5}",
		"{`type`:`alert`,`tightened`:true}",
		"{`type`:`repeat`,`alert`:12,`count`:4}",
		"{`type`:`pause`}",
		"{`type`:`exec`,`pid`:4,`path`:`/bin/git`,`command`:2,`verdict`:`deny`}",
		"{`type`:`exit`,`pid`:3,`status`:1}",
		"{`type`:`checkpoint`,`id`:1}",
		"{`type`:`prompt`,`action`:`exec`}",
		"{`type`:`end`}",
	};
	scoped_timeline whole = { .keeps_steps = true };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		fold(&whole, events[i]);
	for (size_t turn = 0; turn < 2 * ARRAY_SIZE(events); turn++) {
		size_t count = turn * 7 % ARRAY_SIZE(events) + 1;
		scoped_timeline part = { 0 };
		scoped_buffer sought = { 0 };
		scoped_buffer folded = { 0 };

		for (size_t i = 0; i < count; i++)
			fold(&part, events[i]);
		timeline_seek(&whole, (int64_t)count);
		describe(&sought, &whole);
		describe(&folded, &part);
		assert_string_equal(sought.data, folded.data);
	}
}

TEST(the_recording_index_follows_time_size_and_screen)
{
	scoped_fd int dir = scratch_directory();
	scoped_buffer cast = { 0 };
	struct recording_index index;
	struct recording_index_mark mark;
	struct error err;

	buffer_add_text(
		&cast, "{\"version\":2}\n[0.0,\"r\",\"100x30\"]\n[0.5,\"o\",\"\\u001B[?1049h\"]\n");
	for (int i = 0; i < 10000; i++)
		buffer_add_text(&cast, "[1.25,\"o\",\"text\"]\n");
	assert_int_equal(file_write(dir, RECORDING_FILE, cast.data, 0600), 0);
	assert_int_equal(recording_index_open(&index, dir, &err), 0);
	mark = recording_index_mark_before(&index, index.size);
	assert_int_equal(index.run_count, 1);
	assert_int_equal(index.last_ms, 1250);
	assert_int_equal(mark.columns, 100);
	assert_true(mark.alternate);
	recording_index_free(&index);
}

RUN(CASE(the_recording_index_follows_time_size_and_screen),
    CASE(seeking_gives_what_folding_that_far_gives),
    CASE(a_torn_line_is_dropped_and_every_event_is_found),
    CASE(housekeeping_folds_and_the_models_command_stands_alone))
