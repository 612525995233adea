#include "core/workspace/ignore.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/socket.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/host_scan_repo.h"

#define RULE_BYTES_MAX (100 << 20) /* git's own limit. */
#define ANSWER_FIELDS 4

/* A repository's rules hold up to the top of the next one that is nested in it. */
struct ignore_repo {
	char *path;
	char *tree; /* An empty repository with only the ignore files, or NULL if they say nothing.
		     */
	struct repo_process git;
	int socket;
};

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

/* The keys of `files` are paths in a directory of rules: the repository's number, and so on. */
static void add_file(struct table *files, size_t repo, const char *path, struct buffer *text)
{
	scoped_free char *key = xasprintf("%zu/%s", repo, path);

	if (has_rules(buffer_text(text)))
		free(table_put(files, key, buffer_take(text)));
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

		file_read(host_scan->sources->dir, users, &text, RULE_BYTES_MAX);
		buffer_add(&text, "\n", text.length > 0);
		if (own)
			file_read(AT_FDCWD, own, &text, RULE_BYTES_MAX);
		add_file(files, i, ".git/info/exclude", &text);
	}
	manifest_foreach(entry, manifest) {
		const char *path = manifest_path(manifest, entry);
		/* A virtual environment, for one, has a file that ignores all of it. */
		bool is_top = S_ISDIR(entry->mode) && entry->flags & ENTRY_LARGE &&
			      !entry_is_in_large_directory(manifest, entry);
		scoped_free char *file = NULL;
		scoped_buffer text = { 0 };
		scoped_fd int fd = -1;
		size_t repo;

		if (!is_top && (entry->flags & (ENTRY_LARGE | ENTRY_GIT) ||
				!text_equal(path_base(path), ".gitignore")))
			continue;
		file = is_top ? path_join(path, ".gitignore") : xstrdup(path);
		fd = file_open_regular(host_scan->sources->dir, file);
		repo = nearest_repo(host_scan, file);
		if (fd >= 0 && file_read_all(fd, &text, RULE_BYTES_MAX) == 0)
			add_file(files, repo, path_beneath(file, host_scan->repos[repo]->path),
				 &text);
	}
}

static int write_rules(int dir, const struct table *files, struct error *err)
{
	table_foreach(entry, files) {
		scoped_free char *repo = xstrndup(entry->key, strcspn(entry->key, "/"));
		scoped_fd int parent = file_make_parent(dir, entry->key, 0700);

		if (parent < 0 || host_scan_repo_make_empty(dir, repo) < 0)
			return error_errno(err, "keep the ignore rules");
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

int ignore_save(const struct session *session, const struct host_scan *host_scan, struct error *err)
{
	scoped_json *old = json_read(session->dir, IGNORE_RECORD, err), *record = NULL;
	scoped_free char *path = NULL;
	scoped_fd int dir = -1;
	struct table files = { 0 };
	int result = 0;

	if (repo_exec_path())
		gather(&files, host_scan);
	record = describe(host_scan, &files);
	if (!json_equal(old, record)) {
		path = path_join(IGNORE_RULES, field_text(record, "rules"));
		dir = file_make_dirs(session->dir, path, 0700);
		result = write_rules(dir, &files, err) < 0
				 ? -1
				 : json_save(session->dir, IGNORE_RECORD, record, err);
	}
	table_free(&files, free);
	return result;
}

int ignore_load(struct ignore *self, const struct session *session, struct error *err)
{
	scoped_json *record = json_read(session->dir, IGNORE_RECORD, err);
	scoped_strlist repos = { 0 }, tracked = { 0 };
	scoped_buffer text = { 0 };
	struct digest digest;

	if (!record)
		return error_wrap(err, "session %s", session->id);
	json_add_line(&text, record);
	digest = hash_bytes(text.data, text.length);
	if (text_equal(digest.hex, self->digest.hex))
		return 0;
	ignore_free(self);
	self->digest = digest;
	field_list(record, "repositories", &repos);
	field_list(record, "tracked", &tracked);
	for (size_t i = 0; i < repos.count; i++) {
		scoped_free char *tree = xasprintf("%s/" IGNORE_RULES "/%s/%zu", session->path,
						   field_text(record, "rules"), i);

		*array_push(self->repos, self->count) =
			(struct ignore_repo){ xstrdup(repos.items[i]),
					      access(tree, F_OK) == 0 ? xstrdup(tree) : NULL,
					      .socket = -1 };
	}
	for (size_t i = 0; i < tracked.count; i++) {
		for (char *end = strchr(tracked.items[i], '\0'); end;
		     end = strrchr(tracked.items[i], '/')) {
			*end = '\0';
			table_put(&self->tracked, tracked.items[i], NULL);
		}
	}
	return 0;
}

static int start_git(struct ignore_repo *repo, struct error *err)
{
	/* It reads only our own files, and so needs no read-only mounts. */
	scoped_repo rules = { xstrdup(repo->tree), .is_writable = true };
	int ends[2], result;

	strlist_split(&rules.variables, "GIT_CONFIG_NOSYSTEM=1 GIT_FLUSH=1", " ");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "open a channel to git");
	result = repo_start(
		&repo->git, &rules,
		GIT("check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"),
		ends[1], ends[1], err);
	close(ends[1]);
	repo->socket = ends[0];
	return result;
}

static void stop_git(struct ignore_repo *repo)
{
	close_fd(&repo->socket);
	repo_abandon(&repo->git);
}

/* Leaves the pattern that decides, which is empty if none matches. */
static int ask_git(struct ignore_repo *repo, const char *path, struct buffer *pattern,
		   struct error *err)
{
	scoped_free char *question = xasprintf("./%s", path); /* A leading colon would be magic. */
	size_t length = strlen(question) + 1, fields = 0;
	char chunk[4096];

	if (!repo->git.pid && start_git(repo, err) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(send(repo->socket, question, length, MSG_NOSIGNAL)) !=
	    (ssize_t)length)
		shutdown(repo->socket, SHUT_RDWR);
	while (fields < ANSWER_FIELDS) {
		ssize_t got = TEMP_FAILURE_RETRY(read(repo->socket, chunk, sizeof(chunk)));

		if (got <= 0) {
			stop_git(repo);
			return error_set(err, "git did not say whether %s is ignored", path);
		}
		for (ssize_t i = 0; i < got; i++)
			if (!chunk[i])
				fields++;
			else if (fields == 2)
				buffer_add_byte(pattern, chunk[i]);
	}
	return 0;
}

static bool is_in_ignored_directory(const struct ignore *self, const char *path)
{
	scoped_free char *part = self->directories.count ? xstrdup(path) : NULL;

	for (char *slash; part && (slash = strrchr(part, '/'));) {
		*slash = '\0';
		if (table_has(&self->directories, part))
			return true;
	}
	return false;
}

int ignore_matches(struct ignore *self, const char *file, struct error *err)
{
	scoped_buffer pattern = { 0 };
	struct ignore_repo *repo = NULL;

	for (size_t i = 0; i < self->count; i++)
		if (path_beneath(file, self->repos[i].path) &&
		    !text_equal(file, self->repos[i].path))
			repo = &self->repos[i];
	if (!repo || !repo->tree || table_has(&self->tracked, file))
		return 0;
	if (is_in_ignored_directory(self, file))
		return 1;
	if (ask_git(repo, path_beneath(file, repo->path), &pattern, err) < 0)
		return -1;
	if (!pattern.length || *pattern.data == '!')
		return 0;
	/* A pattern that does not match the file's own name has matched a directory above it. */
	if (fnmatch(path_base(pattern.data), path_base(file), 0) != 0 && strchr(file, '/')) {
		scoped_free char *parent = path_parent(file);

		table_put(&self->directories, parent, NULL);
	}
	return 1;
}

int ignore_covers(struct ignore *self, const char *directory, struct error *err)
{
	scoped_free char *inside = path_join(directory, "-");

	if (table_has(&self->tracked, directory))
		return 0;
	return ignore_matches(self, inside, err) < 0 ? -1 : is_in_ignored_directory(self, inside);
}

void ignore_free(struct ignore *self)
{
	for (size_t i = 0; i < self->count; i++) {
		stop_git(&self->repos[i]);
		free(self->repos[i].path);
		free(self->repos[i].tree);
	}
	free(self->repos);
	table_free(&self->tracked, NULL);
	table_free(&self->directories, NULL);
	*self = (struct ignore){ 0 };
}
