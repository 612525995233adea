#include "core/setup/carried.h"

#include "core/setup/assistant_excerpts.h"
#include "tests/unit/unit.h"

static size_t count_notices(const struct carried *carried, struct strlist *told,
			    const char *in_last)
{
	scoped_strlist notices = { 0 };

	carried_tell(carried, told, "doctor", &notices);
	if (notices.count)
		assert_has(notices.items[notices.count - 1], in_last);
	return notices.count;
}

TEST(notices_are_grouped_and_do_not_nag)
{
	scoped(carried_free) struct carried carried = { 0 };
	scoped_strlist told = { 0 };

	CARRY(&carried, CARRIED_IN, .what = "a");
	CARRY(&carried, CARRIED_CHANGED, .what = "b");
	CARRY(&carried, CARRIED_LEFT_OUT, .what = "c", .is_quiet = true);
	assert_int_equal(count_notices(&carried, &told, ""), 0);
	CARRY(&carried, CARRIED_LEFT_OUT, .what = "A", .why = "so", .step = "do");
	CARRY(&carried, CARRIED_LEFT_OUT, .what = "B", .why = "so", .step = "do");
	for (int start = 0; start < 2; start++)
		assert_int_equal(
			count_notices(&carried, &told, "A and B are left out, because so; do"), 1);
	for (int i = 0; i < 15; i++) {
		scoped_free char *name = xasprintf("n%d", i);

		CARRY(&carried, CARRIED_LEFT_OUT, .what = name, .why = name);
	}
	assert_int_equal(count_notices(&carried, &told, "7 more parts"), 11);
	assert_int_equal(count_notices(&carried, &told, "more parts"), 6);
	assert_int_equal(count_notices(&carried, &told,
				       "17 parts of your set-up are left out; see 'doctor'"),
			 1);
}

TEST(an_excerpt_stays_in_the_jail_but_is_not_kept)
{
	scoped_buffer inside = { 0 }, newer = { 0 };

	buffer_add_text(
		&inside,
		"{\"s\":{\"own\":1,\"host\":2},\"fumehoodCarried\":[[\"s\",\"host\"],7,[]]}");
	buffer_add_text(&newer, "{\"login\":3}");
	excerpt_transfer(&newer, &inside);
	assert_has(newer.data, "{\"login\":3,\"s\":{\"host\":2},");
	excerpt_remove(&inside);
	assert_string_equal(inside.data, "{\"s\":{\"own\":1}}\n");
}

RUN(CASE(notices_are_grouped_and_do_not_nag), CASE(an_excerpt_stays_in_the_jail_but_is_not_kept))
