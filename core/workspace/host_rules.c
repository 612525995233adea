#include "core/workspace/host_rules.h"

#include "core/policy/glob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/git_files.h"
#include "core/workspace/hidden.h"
#include "core/workspace/ignore.h"
#include "core/workspace/secret_sources.h"

static bool has_rules(const char *text)
{
	for (; *(text += strspn(text, "\r\n")); text += strcspn(text, "\n"))
		if (*text != '#')
			return true;
	return false;
}

static size_t nearest_repo(const struct host_scan *host_scan, const char *path)
{
	size_t i = host_scan->repo_count - 1;

	while (i && !path_beneath(path, host_scan->repos[i]->path))
		i--;
	return i;
}

/* Each key of `files` is a repository's number, a slash and a path within that repository. */
static void add_file(struct table *files, size_t repo, const char *path, struct buffer *text)
{
	scoped_free char *key = xasprintf("%zu/%s", repo, path);

	if (has_rules(buffer_text(text)))
		free(table_put(files, key, buffer_take(text)));
}

/* A revealed file counts as ignored, so that no checkpoint stores its secrets. */
static void add_revealed(struct buffer *rules, const struct host_scan *host_scan, size_t repo)
{
	for (size_t i = 0; i < host_scan->revealed.count; i++) {
		const char *path = host_scan->revealed.items[i];

		if (nearest_repo(host_scan, path) != repo || strchr(path, '\n'))
			continue;
		buffer_add_text(rules, "\n/");
		glob_add_literal(rules, path_beneath(path, host_scan->repos[repo]->path));
	}
}

static void gather(struct table *files, const struct host_scan *host_scan)
{
	scoped_free char *users = git_settings_ignore_file(&host_scan->settings, true);
	const struct manifest *manifest = &host_scan->manifest;

	for (size_t i = 0; i < host_scan->repo_count; i++) {
		const struct host_scan_repo *repo = host_scan->repos[i];
		scoped_free char *own =
			repo->is_plain ? NULL : path_join(repo->common, "info/exclude");
		scoped_buffer text = { 0 };

		file_read(host_scan->sources->dir, users, &text, IGNORE_FILE_MAX);
		buffer_add(&text, "\n", text.length > 0);
		if (own)
			file_read(AT_FDCWD, own, &text, IGNORE_FILE_MAX);
		add_revealed(&text, host_scan, i);
		add_file(files, i, IGNORE_EXCLUDE, &text);
	}
	manifest_foreach(entry, manifest) {
		const char *path = manifest_path(manifest, entry);
		/* A large directory may ignore itself, as a Python virtual environment does. */
		bool is_top = S_ISDIR(entry->mode) && entry->flags & ENTRY_LARGE &&
			      !entry_is_in_large_directory(manifest, entry);
		scoped_free char *file = NULL;
		scoped_buffer text = { 0 };
		size_t repo;

		if (!is_top && (entry->flags & (ENTRY_LARGE | ENTRY_GIT) ||
				!text_equal(path_base(path), ".gitignore")))
			continue;
		file = is_top ? path_join(path, ".gitignore") : xstrdup(path);
		repo = nearest_repo(host_scan, file);
		if (file_read_regular(host_scan->sources->dir, file, &text, IGNORE_FILE_MAX) == 0)
			add_file(files, repo, path_beneath(file, host_scan->repos[repo]->path),
				 &text);
	}
}

static int write_rules(int dir, const struct table *files, struct error *err)
{
	table_foreach(entry, files) {
		scoped_fd int parent = file_make_parent(dir, entry->key, 0700);

		if (parent < 0)
			return error_errno(err, "save the ignore rules");
		if (file_replace(parent, path_base(entry->key), entry->value, strlen(entry->value),
				 err) < 0)
			return -1;
	}
	return 0;
}

static json_t *describe(const struct host_scan *host_scan, const struct table *files)
{
	struct hasher *hasher = hasher_new();
	scoped_strlist names = { 0 }, repos = { 0 }, tracked = { 0 };
	json_t *record = json_object();

	table_foreach(entry, files)
		strlist_add(&names, entry->key);
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		hasher_add_text(hasher, names.items[i]);
		hasher_add_text(hasher, table_get(files, names.items[i]));
	}
	for (size_t i = 0; i < host_scan->repo_count; i++) {
		strlist_add(&repos, host_scan->repos[i]->path);
		strlist_extend(&tracked, &host_scan->repos[i]->tracked_ignored);
	}
	field_set_text(record, "rules", hasher_finish(hasher).hex);
	field_set_list(record, "repositories", &repos);
	field_set_list(record, "tracked", &tracked);
	return record;
}

int host_rules_save_ignored(const struct session *session, const struct host_scan *host_scan,
			    struct error *err)
{
	scoped_json *old = json_read(session->dir, IGNORE_RECORD, err), *record = NULL;
	scoped_free char *path = NULL;
	scoped_fd int dir = -1;
	scoped_owning_table files = { 0 };

	if (repo_exec_path())
		gather(&files, host_scan);
	record = describe(host_scan, &files);
	if (json_equal(old, record))
		return 0;
	path = path_join(IGNORE_RULES, field_text(record, "rules"));
	dir = file_make_dirs(session->dir, path, 0700);
	return write_rules(dir, &files, err) < 0
		       ? -1
		       : json_save(session->dir, IGNORE_RECORD, record, err);
}

int host_rules_save_hidden(const struct session *session, const struct host_scan *host_scan,
			   struct error *err)
{
	scoped_strlist more = { 0 }, fewer = { 0 };
	scoped_table hidden = { 0 };

	if (hidden_read(&hidden, session, err) < 0)
		return -1;
	/* A file that the jail created itself is not hidden. */
	for (size_t i = 0; i < host_scan->hidden.count; i++) {
		scoped_free char *written = path_join(SESSION_UPPER, host_scan->hidden.items[i]);
		struct file_state state;

		if (!hidden_covers(&hidden, host_scan->hidden.items[i]) &&
		    file_state_stat(&state, session->dir, written, err) == 0 &&
		    state.kind == KIND_ABSENT)
			strlist_add(&more, host_scan->hidden.items[i]);
	}
	/* A file that git now tracks must be visible, or the jail's next commit would delete it. */
	for (size_t i = 0; i < host_scan->shown.count; i++)
		if (table_has(&hidden, host_scan->shown.items[i]))
			strlist_add(&fewer, host_scan->shown.items[i]);
	for (size_t i = 0; i < host_scan->revealed.count; i++)
		if (table_has(&hidden, host_scan->revealed.items[i]))
			strlist_add(&fewer, host_scan->revealed.items[i]);
	return hidden_change(session, &more, &fewer, err);
}

int host_rules_save_secret_sources(const struct session *session, const struct host_scan *host_scan,
				   struct error *err)
{
	scoped_strlist settings = { 0 }, texts = { 0 }, logs = { 0 }, tracked = { 0 },
		       hidden = { 0 };

	git_settings_list_files(&settings, &host_scan->settings);
	git_files_list_scrubbed(&settings, &texts, &logs, host_scan);
	for (size_t i = 0; i < host_scan->repo_count; i++) {
		scoped_free char *path = path_join(host_scan->repos[i]->path, ".gitmodules");

		if (manifest_find(&host_scan->manifest, path))
			strlist_add(&tracked, path);
	}
	strlist_extend(&tracked, &host_scan->dotenvs);
	strlist_extend(&tracked, &host_scan->shown);
	strlist_extend(&hidden, &host_scan->hidden);
	strlist_extend(&hidden, &host_scan->revealed);
	return secret_sources_list_files(
		session,
		(struct strlist[SECRET_SOURCE_KINDS]){ [SECRET_SOURCE_SETTINGS] = settings,
						       [SECRET_SOURCE_TEXT] = texts,
						       [SECRET_SOURCE_LOGS] = logs,
						       [SECRET_SOURCE_HIDDEN] = hidden,
						       [SECRET_SOURCE_TRACKED] = tracked },
		err);
}
