/* Plans syncs between plain directories that stand in for the workspace and the jail. */
#include "core/store/blob.h"
#include "core/workspace/sync_decide.h"
#include "core/workspace/sync_files.h"
#include "tests/unit/unit.h"

#define LINES "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
#define EDITED_TOP "top\n2\n3\n4\n5\n6\n7\n8\n9\n"
#define OTHER_TOP "other\n2\n3\n4\n5\n6\n7\n8\n9\n"
#define EDITED_END "1\n2\n3\n4\n5\n6\n7\n8\nend\n"
#define EDITED_BOTH "top\n2\n3\n4\n5\n6\n7\n8\nend\n"
#define BINARY(text) "#" text /* The # becomes a NUL. */
#define EXECUTABLE(text) "*" text
#define SYMLINK(target) "@" target

struct fixture {
	struct session session;
	struct overlay overlay;
	struct jail_fs jail_fs;
	struct jail_edit jail_edit;
	struct host_scan host_scan;
	struct sync_state followed;
	struct file_plan plan;
};

static void fixture_open(struct fixture *self)
{
	const int dir = scratch_directory(), host = scratch_directory(), jail = scratch_directory();

	self->session = (struct session){ .dir = dir,
					  .workspace = (char *)"/workspace",
					  .locks = openat(dir, "locks", O_RDWR | O_CREAT, 0600) };
	self->overlay = (struct overlay){ &self->session, host, jail, .bases.session_dir = dir };
	self->jail_fs = (struct jail_fs){ &self->session, jail, -1, .mounts = -1 };
	*array_push(self->host_scan.sources, self->host_scan.source_count) =
		(struct host_scan_source){ dup(host), xstrdup("") };
	self->plan = (struct file_plan){ &self->jail_edit, &self->jail_fs, &self->overlay,
					 &self->host_scan, .followed = &self->followed };
}

static void fixture_close(struct fixture *self)
{
	file_plan_free(&self->plan);
	jail_edit_end(&self->jail_edit);
	host_scan_free(&self->host_scan);
	overlay_close(&self->overlay);
	close(self->session.locks);
	close(self->session.dir);
}

#define scoped_fixture scoped(fixture_close) struct fixture

static void write_file(int dir, const char *path, const char *content)
{
	scoped_fd int parent = file_make_parent(dir, path, 0700);
	scoped_free char *bytes = xstrdup(content + (*content == '*'));
	const size_t length = strlen(bytes);
	struct error err;

	if (*content == '@') {
		assert_int_equal(symlinkat(content + 1, dir, path), 0);
		return;
	}
	if (*content == '#')
		*bytes = '\0';
	assert_int_equal(file_replace_with_mode(parent, path_base(path), bytes, length,
						*content == '*' ? 0700 : 0600, &err),
			 0);
}

/* Each content is NULL where the file is absent. */
static void add_file(struct fixture *self, const char *path, const char *base, const char *host,
		     const char *jail)
{
	struct base stored = { 0 };
	struct stat status;
	struct error err;

	if (base) {
		scoped_fd int dir = scratch_directory();
		scoped_json *record = NULL;

		write_file(dir, path, base);
		assert_int_equal(
			file_state_store(&stored.state, dir, path, self->session.dir, &err), 0);
		stored.state.mtime = stored.state.ctime = 0;
		record = base_to_json(path, &stored);
		assert_int_equal(bases_advance(self->session.dir, record, &err), 0);
	}
	if (host) {
		write_file(self->overlay.workspace, path, host);
		assert_int_equal(file_stat_beneath(self->overlay.workspace, path, &status), 0);
		manifest_add(&self->host_scan.manifest, path, &status, 0);
	}
	if (jail)
		write_file(self->overlay.upper, path, jail);
}

static void make_plan(struct fixture *self)
{
	struct error err;

	manifest_sort(&self->host_scan.manifest);
	if (bases_read(&self->overlay.bases, &err) < 0 || file_plan_make(&self->plan, &err) < 0)
		fail_msg("%s", err.message);
}

/* Checks what a sync would do to the path. `content` is what it would write, or NULL. */
static void check_step(const struct fixture *self, const char *path, enum file_action action,
		       const char *content, const char *conflict)
{
	const struct file_step *step = file_plan_find(&self->plan, path);
	scoped_fd int dir = scratch_directory();
	struct file_state expected;
	struct error err;

	assert_non_null(step);
	assert_int_equal(step->action, action);
	assert_string_equal(step->conflict ?: "", conflict ?: "");
	if (!content)
		return;
	write_file(dir, "expected", content);
	assert_int_equal(file_state_hash(&expected, dir, "expected", &err), 0);
	assert_true(file_state_same(&step->wanted, &expected));
	assert_true(blob_exists(self->session.dir, &step->wanted.digest));
}

TEST(each_combination_of_base_workspace_and_jail_has_its_plan)
{
	static const struct {
		const char *base, *host, *jail;
		enum file_action action;
		const char *written, *conflict;
	} cases[] = {
		/* The user has changed nothing. */
		{ LINES, LINES, LINES, FILE_KEEP, NULL, NULL },
		{ LINES, LINES, EDITED_END, FILE_KEEP, NULL, NULL },
		{ LINES, LINES, NULL, FILE_KEEP, NULL, NULL },
		/* Only the user has changed it. */
		{ NULL, LINES, NULL, FILE_COPY, LINES, NULL },
		{ LINES, EDITED_TOP, LINES, FILE_COPY, EDITED_TOP, NULL },
		{ LINES, EXECUTABLE(LINES), LINES, FILE_COPY, EXECUTABLE(LINES), NULL },
		{ LINES, SYMLINK("a"), LINES, FILE_COPY, SYMLINK("a"), NULL },
		{ LINES, NULL, LINES, FILE_DELETE, NULL, NULL },
		/* Both have made the same change. */
		{ NULL, LINES, LINES, FILE_KEEP, NULL, NULL },
		{ LINES, EDITED_TOP, EDITED_TOP, FILE_KEEP, NULL, NULL },
		{ LINES, NULL, NULL, FILE_KEEP, NULL, NULL },
		/* The changes merge. */
		{ LINES, EDITED_TOP, EDITED_END, FILE_MERGED, EDITED_BOTH, NULL },
		{ LINES, EDITED_TOP, EDITED_BOTH, FILE_KEEP, NULL, NULL },
		{ LINES, EDITED_TOP, EXECUTABLE(LINES), FILE_MERGED, EXECUTABLE(EDITED_TOP), NULL },
		{ LINES, EXECUTABLE(LINES), EDITED_END, FILE_MERGED, EXECUTABLE(EDITED_END), NULL },
		/* They conflict. */
		{ LINES, EDITED_TOP, OTHER_TOP, FILE_MERGED,
		  "<<<<<<< workspace\ntop\n=======\nother\n>>>>>>> jail\n2\n3\n4\n5\n6\n7\n8\n9\n",
		  "you changed the same lines" },
		{ NULL, "a\n", "b\n", FILE_MERGED,
		  "<<<<<<< workspace\na\n=======\nb\n>>>>>>> jail\n",
		  "you made a file of that name too" },
		{ LINES, NULL, EDITED_END, FILE_KEEP, NULL,
		  "you deleted it, and the jail changed it" },
		{ LINES, EDITED_TOP, NULL, FILE_KEEP, NULL,
		  "you changed it, and the jail deleted it" },
		{ BINARY("a"), BINARY("b"), BINARY("c"), FILE_KEEP, NULL,
		  "you changed it too, and a binary file cannot be merged" },
		{ SYMLINK("a"), SYMLINK("b"), SYMLINK("c"), FILE_KEEP, NULL,
		  "you changed it too, and a symlink cannot be merged" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped_fixture fixture = { 0 };

		fixture_open(&fixture);
		add_file(&fixture, "file", cases[i].base, cases[i].host, cases[i].jail);
		make_plan(&fixture);
		check_step(&fixture, "file", cases[i].action, cases[i].written, cases[i].conflict);
		/* Review has to flag a conflict that no markers show. */
		assert_int_equal(fixture.plan.steps->base.after.host_changed,
				 cases[i].conflict && !cases[i].written);
	}
}

TEST(a_file_that_only_the_jail_has_is_left_alone)
{
	scoped_fixture fixture = { 0 };

	fixture_open(&fixture);
	add_file(&fixture, "file", NULL, NULL, LINES);
	make_plan(&fixture);
	assert_int_equal(fixture.plan.count, 0);
}

TEST(the_jails_edits_follow_the_users_rename)
{
	scoped_fixture fixture = { 0 };

	fixture_open(&fixture);
	add_file(&fixture, "old", LINES, NULL, EDITED_END);
	add_file(&fixture, "new", NULL, EDITED_TOP, NULL);
	add_file(&fixture, "unrelated", NULL, "a\n", NULL);
	make_plan(&fixture);
	check_step(&fixture, "old", FILE_DELETE, NULL, NULL);
	check_step(&fixture, "new", FILE_MERGED, EDITED_BOTH, NULL);
	check_step(&fixture, "unrelated", FILE_COPY, "a\n", NULL);
}

TEST(the_users_edits_follow_the_jails_rename)
{
	scoped_fixture fixture = { 0 };

	fixture_open(&fixture);
	add_file(&fixture, "old", LINES, EDITED_TOP, NULL);
	add_file(&fixture, "new", NULL, NULL, EDITED_END);
	make_plan(&fixture);
	check_step(&fixture, "old", FILE_KEEP, NULL, NULL);
	check_step(&fixture, "new", FILE_MERGED, EDITED_BOTH, NULL);
}

TEST(a_rename_with_conflicting_edits_stays_a_conflict)
{
	scoped_fixture fixture = { 0 };

	fixture_open(&fixture);
	add_file(&fixture, "old", LINES, NULL, OTHER_TOP);
	add_file(&fixture, "new", NULL, EDITED_TOP, NULL);
	make_plan(&fixture);
	check_step(&fixture, "old", FILE_KEEP, NULL, "you deleted it, and the jail changed it");
	check_step(&fixture, "new", FILE_COPY, EDITED_TOP, NULL);
}

TEST(a_file_does_not_replace_a_directory_that_the_jail_made)
{
	scoped_fixture fixture = { 0 };

	fixture_open(&fixture);
	add_file(&fixture, "name", NULL, LINES, NULL);
	add_file(&fixture, "name/inside", NULL, NULL, LINES);
	make_plan(&fixture);
	check_step(&fixture, "name", FILE_KEEP, NULL,
		   "you made a file where the jail has a directory, or the reverse");
}

TEST(a_session_follows_rebases_or_is_behind)
{
	static const struct {
		struct sync_facts facts;
		enum sync_outcome by_mode[SYNC_KEEP_CONFLICTS + 1];
	} cases[] = {
		/* The user saves a file, or makes a new branch at the same commit. */
		{ { 0 }, { OUTCOME_FOLLOW, OUTCOME_FOLLOW, OUTCOME_FOLLOW, OUTCOME_FOLLOW } },
		{ { .has_conflicts = true },
		  { OUTCOME_FOLLOW, OUTCOME_FOLLOW, OUTCOME_REFUSE, OUTCOME_FOLLOW } },
		/* The user commits or pulls, and the jail has no commits. */
		{ { .head_moved = true },
		  { OUTCOME_FOLLOW, OUTCOME_FOLLOW, OUTCOME_FOLLOW, OUTCOME_FOLLOW } },
		{ { .head_moved = true, .has_conflicts = true },
		  { OUTCOME_BEHIND_CONFLICTS, OUTCOME_BEHIND_CONFLICTS, OUTCOME_BEHIND_CONFLICTS,
		    OUTCOME_FOLLOW } },
		/* The jail has commits too. */
		{ { .head_moved = true, .needs_rebase = true },
		  { OUTCOME_BEHIND_COMMITS, OUTCOME_REBASE, OUTCOME_REBASE, OUTCOME_REBASE } },
		{ { .head_moved = true, .needs_rebase = true, .has_conflicts = true },
		  { OUTCOME_BEHIND_CONFLICTS, OUTCOME_BEHIND_CONFLICTS, OUTCOME_BEHIND_CONFLICTS,
		    OUTCOME_REBASE } },
		/* The user switches to another branch. */
		{ { .host_switched = true, .head_moved = true },
		  { OUTCOME_BEHIND_SWITCH, OUTCOME_BEHIND_SWITCH, OUTCOME_FOLLOW,
		    OUTCOME_FOLLOW } },
		{ { .host_switched = true, .head_moved = true, .needs_rebase = true },
		  { OUTCOME_BEHIND_SWITCH, OUTCOME_BEHIND_SWITCH, OUTCOME_REBASE,
		    OUTCOME_REBASE } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		for (enum sync_mode mode = SYNC_FOLLOW; mode <= SYNC_KEEP_CONFLICTS; mode++)
			assert_int_equal(sync_decide(mode, &cases[i].facts),
					 cases[i].by_mode[mode]);
}

TEST(only_a_new_branch_can_be_followed_from_another_commit)
{
	struct repo_state last = { "refs/heads/main", .head = "1" };

	table_put(&last.refs, "refs/heads/main", "1");
	table_put(&last.refs, "refs/heads/other", "2");
	assert_int_equal(sync_decide_checkout(&last, "refs/heads/main", "3"), CHECKOUT_SAME);
	assert_int_equal(sync_decide_checkout(&last, "refs/heads/new", "1"), CHECKOUT_SAME);
	assert_int_equal(sync_decide_checkout(&last, "", "1"), CHECKOUT_SAME);
	assert_int_equal(sync_decide_checkout(&last, "refs/heads/other", "2"), CHECKOUT_SWITCH);
	assert_int_equal(sync_decide_checkout(&last, "", "2"), CHECKOUT_SWITCH);
	assert_int_equal(sync_decide_checkout(&last, "refs/heads/new", "3"), CHECKOUT_NEW_BRANCH);
	table_free(&last.refs, NULL);
}

RUN(CASE(each_combination_of_base_workspace_and_jail_has_its_plan),
    CASE(a_file_that_only_the_jail_has_is_left_alone),
    CASE(the_jails_edits_follow_the_users_rename), CASE(the_users_edits_follow_the_jails_rename),
    CASE(a_rename_with_conflicting_edits_stays_a_conflict),
    CASE(a_file_does_not_replace_a_directory_that_the_jail_made),
    CASE(a_session_follows_rebases_or_is_behind),
    CASE(only_a_new_branch_can_be_followed_from_another_commit))
