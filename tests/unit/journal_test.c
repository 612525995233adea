#include "core/journal/journal.h"

#include "core/journal/command_line.h"
#include "core/journal/timeline.h"
#include "tests/unit/unit.h"

static void append(int dir, int count)
{
	struct journal *journal;
	struct error err;

	assert_int_equal(journal_open(&journal, dir, &err), 0);
	while (count--) {
		scoped_json *fields = json_pack("{ss#}", "padding",
						"0123456789012345678901234567890", count % 31);

		assert_true(journal_append(journal, "future", fields, &err) > 0);
	}
	assert_int_equal(journal_close(journal, &err), 0);
}

TEST(a_torn_line_is_dropped_and_every_event_is_found)
{
	scoped_fd int dir = scratch_folder();
	scoped_fd int fd = -1;
	struct error err;

	append(dir, 100);
	fd = openat(dir, JOURNAL_FILE, O_WRONLY | O_APPEND);
	assert_int_equal(file_write_all(fd, "{\"seq\":101,\"ti", 14), 0);
	append(dir, 100);
	for (int seq = 1; seq <= 201; seq++) {
		scoped_json *event = journal_find(dir, seq, &err);

		assert_int_equal(field_number(event, "seq"), seq <= 200 ? seq : 0);
	}
}

static void fold(struct timeline *timeline, const char *text)
{
	scoped_free char *quoted = xstrdup(text);
	scoped_json *event = NULL;

	for (char *at = quoted; (at = strchr(at, '`'));)
		*at = '"';
	event = json_loads(quoted, 0, NULL);
	assert_non_null(event);
	field_set_number(event, "seq", timeline->seq + 1);
	if (!json_object_get(event, "verdict"))
		field_set_text(event, "verdict", "allow");
	timeline_add(timeline, event);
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
	assert_ptr_equal(timeline_run(&timeline, 3)->above, timeline_run(&timeline, 2));
	assert_null(timeline_run(&timeline, 4)->above);
	assert_string_equal(timeline_run(&timeline, 4)->line, "make test");
	assert_int_equal(timeline_run(&timeline, 4)->descendants, 2);
	assert_int_equal(timeline_run(&timeline, 4)->status, 2);
	assert_true(timeline_run(&timeline, 4)->notable);
	assert_ptr_equal(run_author(timeline_run(&timeline, 6)), timeline_run(&timeline, 5));
}

RUN(CASE(a_torn_line_is_dropped_and_every_event_is_found),
    CASE(housekeeping_folds_and_the_models_command_stands_alone))
