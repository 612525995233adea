#include "core/git/repo.h"
#include "core/util/json.h"
#include "core/workspace/ignore.h"
#include "tests/unit/unit.h"

#define scoped_ignore scoped(ignore_free) struct ignore
#define COPIES IGNORE_RULES "/digest/"

static void put(int dir, const char *path, const char *text)
{
	scoped_fd int parent = file_make_parent(dir, path, 0700);

	assert_int_equal(file_write(parent, path_base(path), text, 0600), 0);
}

static void load(struct ignore *ignore, int dir, const char *record)
{
	struct error err;

	put(dir, IGNORE_RECORD, record);
	assert_int_equal(ignore_load(ignore, &(struct session){ .dir = dir }, &err), 0);
}

static void add_random_rules(int dir, const char *file, uint32_t *seed)
{
	static const char *const names[] = { "a",    "b",     "*",    "**",	    "*.o",  "?",
					     "??",   "[a-b]", "[!a]", "a*",	    "\\#c", "#c",
					     "\\!d", "e\\ ",  "b  ",  "[[:digit:]]" };
	scoped_buffer text = { 0 };

	buffer_add_text(&text, next_random(seed, 8) ? "" : "\xef\xbb\xbf");
	for (uint32_t lines = next_random(seed, 5); lines--;) {
		buffer_add_text(&text, next_random(seed, 3) ? "" : "!");
		for (uint32_t i = 0, count = 1 + next_random(seed, 3); i < count; i++)
			buffer_printf(&text, "%s%s", i || !next_random(seed, 4) ? "/" : "",
				      names[next_random(seed, ARRAY_SIZE(names))]);
		buffer_add_text(&text, next_random(seed, 4) ? "" : "/");
		buffer_add_text(&text, next_random(seed, 4) ? "\n" : "\r\n");
	}
	put(dir, file, buffer_text(&text));
}

TEST(random_rules_match_as_they_do_in_git)
{
	static const char *const directories[] = { "",	   "a/",     "b/",    "a/a/",
						   "a/b/", "a/b/a/", "x.o/b/" };
	static const char *const names[] = { "a/1", "ab", "b/b/b", "y.o",
					     "#c",  "!d", "e ",	   "\xc3\xa9" };
	static const char *const files[] = { COPIES "0/" IGNORE_EXCLUDE, COPIES "0/.gitignore",
					     COPIES "0/a/.gitignore", COPIES "0/a/b/.gitignore" };
	scoped_fd int dir = scratch_directory();
	scoped_free char *top = file_read_link(AT_FDCWD, FD_PATH(dir));
	scoped_repo repo = { path_join(top, COPIES "0"), .is_writable = true };
	scoped_buffer paths = { 0 };
	size_t ignored = 0;
	uint32_t seed = 1;
	struct error err;

	put(dir, COPIES "0/.git/HEAD", "ref: refs/heads/main\n");
	put(dir, COPIES "0/.git/objects/.keep", "");
	put(dir, COPIES "0/.git/refs/.keep", "");
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		for (size_t j = 0; j < ARRAY_SIZE(names); j++)
			buffer_printf(&paths, "%s%s%c", directories[i], names[j], '\0');
	/* Git exits with status 1 unless some path matches. */
	put(dir, COPIES "0/z/.gitignore", "*\n");
	buffer_add(&paths, "z/z", sizeof("z/z"));
	for (int round = 0; round < 200; round++) {
		scoped_ignore ignore = { 0 };
		scoped_buffer answers = { 0 };
		size_t at = 0;

		for (size_t i = 0; i < ARRAY_SIZE(files); i++)
			add_random_rules(dir, files[i], &seed);
		load(&ignore, dir, "{\"rules\":\"digest\",\"repositories\":[\"\"]}");
		assert_int_equal(repo_run(&repo,
					  GIT("-c", "core.excludesFile=", "check-ignore",
					      "--no-index", "--stdin", "-zvn"),
					  &paths, &answers, &err),
				 0);
		for (size_t i = 0; i < ARRAY_SIZE(directories) * ARRAY_SIZE(names); i++) {
			const char *fields[4]; /* The file, the line, the pattern and the path. */
			bool expected;

			for (size_t j = 0; j < ARRAY_SIZE(fields); j++)
				assert_non_null(fields[j] = repo_next_field(&answers, &at, '\0'));
			expected = *fields[2] && *fields[2] != '!';
			ignored += expected;
			if (ignore_matches(&ignore, fields[3], false) != expected)
				fail_msg("round %d: git matches %s with '%s'", round, fields[3],
					 fields[2]);
		}
	}
	assert_true(ignored > 500);
}

TEST(tracked_files_and_nested_repositories_are_exempt)
{
	scoped_fd int dir = scratch_directory();
	scoped_ignore ignore = { 0 };

	put(dir, COPIES "0/.gitignore", "out/\n*.log\n");
	put(dir, COPIES "1/.gitignore", "/cache\n");
	load(&ignore, dir,
	     "{\"rules\":\"digest\",\"repositories\":[\"\",\"sub\"],\"tracked\":[\"out/kept\"]}");
	assert_false(ignore_matches(&ignore, "out/kept", false));
	assert_false(ignore_matches(&ignore, "out", true));
	assert_true(ignore_matches(&ignore, "out/other", false));
	assert_true(ignore_matches(&ignore, "src/out", true));
	assert_false(ignore_matches(&ignore, "src/out", false));
	assert_false(ignore_matches(&ignore, "sub/a.log", false));
	assert_true(ignore_matches(&ignore, "sub/cache/a", false));
	assert_false(ignore_matches(&ignore, "cache/a", false));
}

RUN(CASE(random_rules_match_as_they_do_in_git),
    CASE(tracked_files_and_nested_repositories_are_exempt))
