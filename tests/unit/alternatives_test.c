#include "core/packages/alternatives.h"

#include "tests/unit/unit.h"

TEST(the_highest_priority_wins_and_variables_are_skipped)
{
	struct alternatives all = { 0 };

	alternatives_read_script(
		&all, "# update-alternatives --install /usr/bin/no no /usr/bin/no1 1\n"
		      "update-alternatives --install /usr/bin/$i $i $base/bin/$i 5\n"
		      "update-alternatives --install /usr/../x x /usr/bin/x 5\n"
		      "update-alternatives --install /usr/bin/awk awk /usr/bin/mawk 5\n"
		      "\tupdate-alternatives --quiet --install /usr/bin/awk awk \\\n"
		      "\t\"/usr/bin/gawk\" 10 --slave /usr/bin/nawk nawk /usr/bin/gawk\n"
		      "update-alternatives --install /usr/bin/awk awk /usr/bin/oawk 1\n");
	alternatives_read_jinfo(&all, "name=jvm\npriority=1711\n\nhl java /usr/lib/jvm/j/bin/java\n"
				      "hl jexec /usr/lib/jvm/j/lib/jexec\n");
	assert_int_equal(all.count, 3);
	assert_string_equal(all.items[0].target, "/usr/bin/gawk");
	assert_string_equal(all.items[1].link, "/usr/bin/nawk");
	assert_string_equal(all.items[2].link, "/usr/bin/java");
	assert_int_equal(all.items[2].priority, 1711);
	alternatives_free(&all);
}

RUN(CASE(the_highest_priority_wins_and_variables_are_skipped))
