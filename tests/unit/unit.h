/* What every unit test needs. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "core/util/file.h"
#include "core/util/path.h"

/* A test runs only if the RUN at the end of its file lists it. */
#define TEST(name) static void name(void **state UNUSED)
#define CASE cmocka_unit_test
#define RUN(...)                                                                                   \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		return cmocka_run_group_tests(tests, NULL, NULL);                                  \
	}
#define assert_has(text, part)                                                                     \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("\"%s\" lacks \"%s\"", text, part);                               \
	} while (0)

/* A new directory under $TMPDIR, which the test runner removes. */
static inline int scratch_directory(void)
{
	scoped_free char *path =
		path_join(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "unit.XXXXXX");

	assert_non_null(mkdtemp(path));
	return open(path, O_RDONLY | O_DIRECTORY);
}

static inline uint32_t next_random(uint32_t *seed, uint32_t below)
{
	*seed = *seed * 1664525 + 1013904223;
	return (*seed >> 8) % below;
}

#endif
