#include "core/review/branch.h"

#include <stdatomic.h>
#include <sys/file.h>

#include "core/git/objects.h"
#include "core/review/review.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define QUARANTINE "quarantine"
#define OBJECT_SIZE_MAX (256 << 20)
/* Each field has a line, which starts with a dash so that it is never empty. */
#define LIST_FORMAT "--format=-%H %P%n-%at%n-%<(100,trunc)%an%n-%<(100,trunc)%ae%n-%<(100,trunc)%s"
#define LIST_FIELDS 5
#define TIME_MAX (INT64_MAX / NS_PER_SECOND)

static int list_new(struct strlist *out, const struct repo *repo, const char *tip,
		    const struct strlist *host_tips, struct error *err)
{
	return repo_list_commits(
		out, repo, GIT("--reverse", "--topo-order", "--no-commit-header", LIST_FORMAT), tip,
		host_tips, err);
}

/* Leaves the tip empty if the jail has no such commit. */
static int resolve(struct branch *self, const struct repo *jail, const char *revision,
		   struct error *err)
{
	scoped_free char *commit = xasprintf("%s^{commit}", revision);

	free(self->tip);
	self->tip = repo_ask_line(
		jail, GIT("rev-parse", "-q", "--verify", "--end-of-options", commit), err);
	if (!self->tip)
		return -1;
	return !*self->tip || repo_is_id(self->tip)
		       ? 0
		       : error_set(err, "'%s' is not a single commit", revision);
}

static int find_default(struct branch *self, const struct repo *jail, const char *name,
			const struct strlist *host_tips, struct error *err)
{
	scoped_free char *ref = xasprintf(BRANCH_PREFIX "%s", name ? name : "");
	scoped_strlist commits = { 0 };

	if (resolve(self, jail, "HEAD", err) < 0 ||
	    list_new(&commits, jail, self->tip, host_tips, err) < 0)
		return -1;
	if (commits.count || !name)
		return 0;
	if (resolve(self, jail, ref, err) < 0)
		return -1;
	return *self->tip ? 0 : resolve(self, jail, "HEAD", err);
}

/* Returns the revision that is still to be resolved, or NULL. */
static const char *choose_repository(struct branch *self, const struct work *work, const char *from)
{
	for (size_t i = 0; from && i < work->count; i++) {
		if (work->items[i].tip && text_equal(work->items[i].name, from)) {
			self->repository = xstrdup(work->items[i].repository);
			return work->items[i].tip;
		}
	}
	session_foreach_directory(each, work->session) {
		const struct sync_state *followed =
			&(each->parent ? work->parts[each->index - 1] : work)->followed;

		for (size_t i = 0; from && i < followed->count; i++) {
			scoped_free char *path = part_path(each, followed->repos[i].path);

			if (*path && text_starts(from, path) && from[strlen(path)] == ':') {
				self->repository = xstrdup(path);
				return from + strlen(path) + 1;
			}
		}
	}
	self->repository = xstrdup("");
	return from;
}

/* Readers share a lock on the parent directory. Without any, what it holds is a killed one's. */
static int lock_quarantines(const struct session *session, struct error *err)
{
	scoped_fd int all = file_make_dirs(session->dir, QUARANTINE, 0700);
	scoped_fd int alone = directory_lock(session->dir, QUARANTINE, LOCK_EX | LOCK_NB);
	scoped_strlist names = { 0 };
	int shared;

	if (alone >= 0)
		file_list(all, "", &names);
	for (size_t i = 0; i < names.count; i++)
		if (file_remove_tree(all, names.items[i], err) < 0)
			return -1;
	close_fd(&alone);
	shared = directory_lock(session->dir, QUARANTINE, LOCK_SH);
	return shared < 0 ? error_errno(err, "lock %s/" QUARANTINE, session->path) : shared;
}

/* The new objects stay out of the user's repository until all of them have passed the checks. */
static int make_quarantine(struct branch *self, struct error *err)
{
	static atomic_uint made; /* One thread may hold several. */
	const struct session *session = self->review->overlay.session;
	scoped_free char *objects = repo_line(
		&self->host, GIT("rev-parse", "--path-format=absolute", "--git-path", "objects"),
		NULL, err);
	scoped_free char *name = xasprintf("%d-%u", getpid(), made++);
	scoped_fd int lock = objects ? lock_quarantines(session, err) : -1;

	if (lock < 0 || file_remove_tree(lock, name, err) < 0)
		return -1;
	if (mkdirat(lock, name, 0700) < 0)
		return error_errno(err, "make %s/" QUARANTINE "/%s", session->path, name);
	self->quarantine_path = xasprintf("%s/" QUARANTINE "/%s", session->path, name);
	self->quarantine_lock = take_fd(&lock);
	repo_with_quarantine(&self->quarantine, &self->host, self->quarantine_path, objects);
	return 0;
}

static int check_sizes(const struct branch *self, struct error *err)
{
	scoped_repo alone = repo_with(&self->quarantine, "GIT_ALTERNATE_OBJECT_DIRECTORIES", "");
	scoped_buffer output = { 0 };
	uint64_t total = 0, size;
	size_t at = 0;

	if (repo_run(&alone, GIT("cat-file", "--batch-all-objects", "--batch-check=%(objectsize)"),
		     NULL, &output, err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&output, &at, '\n'));) {
		if (!text_number(line, OBJECT_SIZE_MAX, &size))
			return error_set(err, "an object is over %d MiB", OBJECT_SIZE_MAX >> 20);
		if ((total += size) > REPO_OUTPUT_MAX)
			return error_set(err, "the commits hold more than %ld MiB",
					 REPO_OUTPUT_MAX >> 20);
	}
	return 0;
}

/* Drops the dash, and the spaces with which git pads a field. */
static char *field_of(const char *line)
{
	size_t length = strlen(++line);

	while (length && line[length - 1] == ' ')
		length--;
	return xstrndup(line, length);
}

static int add_listed(struct branch *self, const struct strlist *lines, struct error *err)
{
	if (lines->count % LIST_FIELDS)
		return error_set(err, "git listed the commits in an unknown format");
	for (size_t i = 0; i < lines->count; i += LIST_FIELDS) {
		struct branch_commit *commit = array_push(self->commits, self->count);
		char *const *fields = lines->items + i;
		size_t id_length = strcspn(fields[0] + 1, " ");
		uint64_t seconds;

		commit->id = xstrndup(fields[0] + 1, id_length);
		if (!repo_is_id(commit->id))
			return error_set(err, "git listed a commit in an unknown format");
		strlist_split(&commit->parents, fields[0] + 1 + id_length, " ");
		if (text_number(fields[1] + 1, TIME_MAX, &seconds))
			commit->time = (int64_t)seconds * NS_PER_SECOND;
		commit->author = field_of(fields[2]);
		commit->email = field_of(fields[3]);
		commit->subject = field_of(fields[4]);
	}
	return 0;
}

int branch_list(struct branch *self, struct review *review, struct work *work, const char *from,
		const char *name, struct error *err)
{
	const struct session *session = review->overlay.session;
	scoped_strlist host_tips = { 0 }, known = { 0 }, lines = { 0 };
	scoped_repo_state host = { 0 };
	scoped_repo jail = { 0 };
	struct sync_state *followed;
	const char *revision, *inner;

	*self = (struct branch){ .review = review };
	if (session->pack)
		return error_set(err, "a pack has no commits; apply its changes as files");
	revision = choose_repository(self, work, from);
	self->host = work_host_repository(session, self->repository);
	inner = self->repository;
	followed = &work_holding(work, &inner)->followed;
	if (work_repository(&jail, work, self->repository, err) < 0 ||
	    repo_read_state(&host, &self->host, err) < 0)
		return -1;
	repo_state_list_tips(&host_tips, &host);
	/* The jail may lack the host's newest commits, but it has the one that it last synced. */
	strlist_add(&known, sync_state_find(followed, inner)->state.head);
	if (repo_filter_present(&host_tips, &self->host, &known, err) < 0 ||
	    (revision ? resolve(self, &jail, revision, err)
		      : find_default(self, &jail, name, &host_tips, err)) < 0)
		return error_wrap(err, "read the jail's repository");
	if (!*self->tip)
		return error_set(err,
				 "the jail has no commit '%s'; 'fumehood changes' lists its work",
				 from ? from : "HEAD");
	if (make_quarantine(self, err) < 0 ||
	    transfer_objects(&self->quarantine, &jail, &(struct strlist){ &self->tip, 1 },
			     &host_tips, true, session->dir, err) < 0 ||
	    check_sizes(self, err) < 0 ||
	    repo_list_commits(&known, &self->quarantine,
			      GIT("--objects", "--quiet", "--missing=allow-promisor"), self->tip,
			      &host_tips, err) < 0)
		return error_wrap(err, "the jail's commits are refused");
	/*
	 * Commits that the user has since rebased away would be exported too, so they are listed.
	 */
	strlist_free(&host_tips);
	repo_state_list_tips(&host_tips, &host);
	if (repo_ask(&self->quarantine, GIT("cat-file", "-e", self->tip), NULL, err) <= 0)
		return error_set(err, "the jail's commits are refused: %.10s did not arrive",
				 self->tip);
	if (list_new(&lines, &self->quarantine, self->tip, &host_tips, err) < 0)
		return -1;
	return add_listed(self, &lines, err);
}

void branch_close(struct branch *self)
{
	struct error unused;

	array_foreach(struct branch_commit, commit, self->commits, self->count) {
		changes_free(commit->changes, commit->count);
		free(commit->id);
		free(commit->subject);
		free(commit->author);
		free(commit->email);
		free(commit->message);
		strlist_free(&commit->parents);
		strlist_free(&commit->submodules);
	}
	if (self->quarantine_path) {
		file_remove_tree(self->quarantine_lock, path_base(self->quarantine_path), &unused);
		close(self->quarantine_lock);
	}
	free(self->commits);
	free(self->repository);
	free(self->tip);
	free(self->quarantine_path);
	repo_free(&self->host);
	repo_free(&self->quarantine);
	strlist_free(&self->large_files);
	*self = (struct branch){ 0 };
}
