#include "core/review/commit_index.h"

#include <poll.h>
#include <stdio.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/file_state.h"
#include "core/workspace/text_diff.h"

#define MODE_LENGTH 6
#define LOCK_WAIT_MS 2000
#define LOCK_POLL_MS 50

const char *entries_get(const struct table *entries, const char *path)
{
	const char *entry = table_get(entries, path);

	return entry ? entry : "";
}

void entries_put(struct table *entries, const char *path, const char *entry)
{
	free(table_put(entries, path, xstrdup(entry)));
}

int entries_of_commit(struct table *out, const struct repo *repo, const char *commit,
		      struct error *err)
{
	scoped_owning_table added = { 0 };

	if (*commit && repo_diff(&added, repo, "", commit, err) < 0)
		return -1;
	table_foreach(item, &added)
		entries_put(out, item->key, ((const struct tree_change *)item->value)->after);
	return 0;
}

/* `tags` gets the letter of `ls-files -v` for each path that has a flag. */
static int read_index(struct table *entries, struct table *tags, const struct repo *repo,
		      struct error *err)
{
	scoped_buffer listing = { 0 };
	size_t at = 0;

	if (repo_run(repo, GIT("ls-files", "-z", "--stage", "-v"), NULL, &listing, err) < 0)
		return -1;
	/* A line is "TAG MODE ID STAGE\tPATH". */
	for (char *path; (path = repo_next_field(&listing, &at, '\0'));) {
		char *line = strsep(&path, "\t");

		if (!path || !text_ends(line, " 0"))
			return error_set(err,
					 "%s has an unresolved conflict; resolve it, and stage it "
					 "with 'git add'",
					 path ? path : line);
		line[strlen(line) - 2] = '\0';
		line[1] = '\0';
		entries_put(entries, path, line + 2);
		if (*line != 'H')
			entries_put(tags, path, line);
	}
	return 0;
}

/* Editors run `git status` as soon as HEAD moves, and git does not wait for the index's lock. */
static int update_index(const struct repo *repo, const char *const *argv,
			const struct buffer *input, struct error *err)
{
	for (int waited_ms = 0; repo_run(repo, argv, input, NULL, err) < 0;
	     waited_ms += LOCK_POLL_MS) {
		if (waited_ms >= LOCK_WAIT_MS || !strstr(err->message, "index.lock"))
			return -1;
		poll(NULL, 0, LOCK_POLL_MS);
	}
	return 0;
}

int entries_write(const struct repo *repo, const struct table *entries, struct error *err)
{
	scoped_buffer removed = { 0 }, added = { 0 };
	scoped_free char *any_id = NULL;

	if (!entries->count)
		return 0;
	if (!(any_id = repo_line(repo, GIT("hash-object", "--stdin"), NULL, err)))
		return -1;
	table_foreach(item, entries) {
		const char *entry = item->value;

		index_add_update(*entry ? &added : &removed, item->key, entry, any_id);
	}
	/* Removals come first, because a file may replace a directory. */
	buffer_add(&removed, buffer_text(&added), added.length);
	return update_index(repo, GIT("update-index", "-z", "--index-info"), &removed, err);
}

int entries_of_files(struct table *out, const struct repo *repo, const struct strlist *paths,
		     const struct table *head, const char *scratch, struct error *err)
{
	scoped_repo own = repo_with(repo, "GIT_INDEX_FILE", scratch);
	scoped_fd int top = open(repo->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_free char *lock = xasprintf("%s.lock", scratch);
	scoped_owning_table start = { 0 }, tags = { 0 };
	scoped_buffer names = { 0 };
	bool has_failed;

	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		struct file_state state;

		if (file_state_stat(&state, top, path, err) < 0)
			return -1;
		if (!file_state_has_content(&state))
			continue;
		buffer_add(&names, path, strlen(path) + 1);
		/* Git consults the old entry for the line endings and the mode. */
		entries_put(&start, path, entries_get(head, path));
	}
	if (!names.length)
		return 0;
	strlist_split(&own.settings,
		      "core.splitIndex=false core.sparseCheckout=false core.ignoreStat=false", " ");
	unlink(scratch);
	unlink(lock);
	has_failed = entries_write(&own, &start, err) < 0 ||
		     repo_run(&own, GIT("update-index", "--add", "-z", "--stdin"), &names, NULL,
			      err) < 0 ||
		     read_index(out, &tags, &own, err) < 0;
	unlink(scratch);
	return has_failed ? -1 : 0;
}

int entry_store(char out[ENTRY_SIZE], const struct repo *repo, const char *mode, int fd,
		const char *path, struct error *err)
{
	scoped_free char *option = path ? xasprintf("--path=%s", path) : xstrdup("--no-filters");
	scoped_buffer id = { 0 };
	struct repo_process process;

	if (fd < 0)
		return error_errno(err, "prepare the input of git hash-object");
	if (repo_start(&process, repo, GIT("hash-object", "-w", "--stdin", option), fd, -1, err) <
		    0 ||
	    repo_finish(&process, &id, err) < 0)
		return -1;
	snprintf(out, ENTRY_SIZE, "%.6s %.*s", mode, (int)strcspn(buffer_text(&id), "\n"),
		 buffer_text(&id));
	return 1;
}

/* Returns the side that needs no merge, or NULL. */
static const char *pick(const char *base, const char *ours, const char *theirs)
{
	return text_equal(base, ours)				      ? theirs
	       : text_equal(base, theirs) || text_equal(ours, theirs) ? ours
								      : NULL;
}

int entry_merge(char out[ENTRY_SIZE], const struct repo *repo, const char *base, const char *ours,
		const char *theirs, struct error *err)
{
	const char *sides[] = { base, ours, theirs }, *picked = pick(base, ours, theirs);
	const char *mode = strncmp(base, theirs, MODE_LENGTH) == 0 ? ours : theirs;
	scoped_buffer old = { 0 }, left = { 0 }, right = { 0 }, merged = { 0 };
	struct buffer *contents[] = { &old, &left, &right };
	scoped_fd int fd = -1;
	int is_clean;

	if (picked) {
		snprintf(out, ENTRY_SIZE, "%s", picked);
		return 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		if (!text_starts(sides[i], "100"))
			return 0;
	if ((picked = pick(repo_entry_id(base), repo_entry_id(ours), repo_entry_id(theirs)))) {
		snprintf(out, ENTRY_SIZE, "%.6s %s", mode, picked);
		return 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		if (repo_run(repo, GIT("cat-file", "blob", repo_entry_id(sides[i])), NULL,
			     contents[i], err) < 0)
			return -1;
		if (contents[i]->length > TEXT_SIZE_MAX ||
		    strlen(buffer_text(contents[i])) != contents[i]->length)
			return 0;
	}
	if ((is_clean = text_merge(&merged, &old, &left, &right, FAVOUR_NONE, err)) <= 0)
		return is_clean;
	fd = file_from_bytes(buffer_text(&merged), merged.length);
	return entry_store(out, repo, mode, fd, NULL, err);
}

int index_check_unlocked(const struct repo *repo, struct error *err)
{
	scoped_free char *lock = repo_git_path(repo, "index.lock", err);

	if (lock && file_exists(AT_FDCWD, lock))
		return error_set(err,
				 "another git process holds %s; wait for it, or remove that file "
				 "if none is running",
				 lock);
	return lock ? 0 : -1;
}

/* A new entry has no flags, so the same command sets them again. */
static int write_with_flags(const struct repo *repo, const char *path, const char *entry, char tag,
			    struct error *err)
{
	scoped_free char *info = xasprintf("%.6s,%s,%s", entry, repo_entry_id(entry), path);
	const char *flag = tag == 'h' ? "--assume-unchanged" : "--skip-worktree";

	if (update_index(repo, GIT("update-index", "--add", "--cacheinfo", info, flag, "--", path),
			 NULL, err) < 0)
		return -1;
	if (tag != 's')
		return 0;
	/* Git sets only one flag at a time. */
	return update_index(repo, GIT("update-index", "--assume-unchanged", "--", path), NULL, err);
}

/* Without this, plumbing takes each new entry for a modified file. It is only a cache. */
static void refresh(const struct repo *repo)
{
	scoped_repo plain = repo_of_user(repo->path, false);
	struct error unused;

	if (repo_disable_filters(&plain, &unused) == 0)
		repo_run(&plain, GIT("update-index", "-q", "--refresh"), NULL, NULL, &unused);
}

int index_follow(const struct repo *repo, const struct table *changes, const struct table *moves,
		 bool is_trial, struct strlist *overlaps, struct error *err)
{
	scoped_owning_table index = { 0 }, tags = { 0 }, updates = { 0 };
	scoped_table moved_away = { 0 };

	if (read_index(&index, &tags, repo, err) < 0)
		return -1;
	table_foreach(move, moves)
		if (table_has(changes, move->key))
			table_put(&moved_away, move->value, NULL);
	table_foreach(item, changes) {
		const struct tree_change *change = item->value;
		const char *path = item->key, *from = entries_get(moves, path);
		const char *source = table_has(changes, from) && table_has(&index, from) &&
						     !table_has(&index, path)
					     ? from
					     : path;
		const struct tree_change *old = table_get(changes, source);
		char entry[ENTRY_SIZE] = "";
		int is_clean =
			table_has(&moved_away, path)
				? 1
				: entry_merge(entry, repo, old->before, entries_get(&index, source),
					      change->after, err);

		if (is_clean < 0)
			return -1;
		if (!is_clean)
			strlist_add(overlaps, source);
		if (!is_clean)
			snprintf(entry, sizeof(entry), "%s", entries_get(&index, source));
		if (is_trial || text_equal(entry, entries_get(&index, path)))
			continue;
		if (!*entry || !table_has(&tags, source))
			entries_put(&updates, path, entry);
		else if (write_with_flags(repo, path, entry, *entries_get(&tags, source), err) < 0)
			return -1;
	}
	if (entries_write(repo, &updates, err) < 0)
		return -1;
	if (updates.count)
		refresh(repo);
	return 0;
}
