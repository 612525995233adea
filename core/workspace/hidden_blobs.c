#include "core/workspace/hidden_blobs.h"

#include <sys/file.h>

#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/tree.h"

#define CACHES "withheld" /* In the workspace's state. */
#define TEXT_BYTES_MAX (256 << 20)
#define BATCH_BYTES (16 << 20)
#define LIST_OBJECTS "rev-list", "--objects", "--no-object-names", "--missing=allow-any"

SCHEMA_DEFINE(blob_record, BLOB_RECORD_FIELDS)

struct manifest_entry *hidden_blobs_entry(const struct hidden_blobs *self, const char *path)
{
	scoped_free char *whole = path_join(self->repo->git_common_dir, path);
	struct manifest *manifest = &self->scan->manifest;
	const struct manifest_entry *entry = manifest_find(manifest, whole);

	return entry ? &manifest->entries[entry - manifest->entries] : NULL;
}

struct manifest_entry *hidden_blobs_loose(const struct hidden_blobs *self, const char *id)
{
	scoped_free char *path = xasprintf("objects/%.2s/%s", id, id + strnlen(id, 2));

	return hidden_blobs_entry(self, path);
}

int hidden_blobs_read(const struct hidden_blobs *self, const char *path, struct buffer *out,
		      struct error *err)
{
	const struct manifest_entry *entry = hidden_blobs_entry(self, path);
	const char *within;
	int dir;

	if (!entry || entry->flags & ENTRY_LEFT_OUT)
		return 0;
	dir = host_scan_locate(self->scan, entry, &within);
	return file_read(dir, within, out, TEXT_BYTES_MAX) < 0 && errno != ENOENT
		       ? error_errno(err, "read %s", path)
		       : 0;
}

/* An index that `git gc` has just deleted counts as empty. The snapshot is then taken again. */
int hidden_blobs_open_index(const struct hidden_blobs *self, const char *path,
			    struct pack_index *index, struct error *err)
{
	const char *within;
	int dir = host_scan_locate(self->scan, hidden_blobs_entry(self, path), &within);

	return pack_index_open(index, dir, within, self->digits) < 0 && !file_is_missing(errno)
		       ? error_errno(err, "read %s", path)
		       : 0;
}

static void list_objects(const struct hidden_blobs *self, struct strlist *packs,
			 struct buffer *loose)
{
	scoped_free char *top = path_join(self->repo->git_common_dir, "objects");
	const struct manifest *manifest = &self->scan->manifest;

	for (const struct manifest_entry *end, *entry = manifest_beneath(manifest, top, &end);
	     entry < end; entry++) {
		const char *path = path_beneath(manifest_path(manifest, entry), top);

		if ((entry->flags & (ENTRY_GIT_OBJECT | ENTRY_LEFT_OUT)) != ENTRY_GIT_OBJECT)
			continue;
		if (packs && text_starts(path, "pack/") && text_ends(path, ".idx"))
			strlist_adopt(packs, path_join("objects", path));
		else if (loose && strlen(path) == self->digits + 1 && path[2] == '/')
			buffer_printf(loose, "%.2s%s\n", path, path + 3);
	}
}

static int add_file(void *files, const struct tree_entry *entry, struct error *err UNUSED)
{
	if (S_ISREG(entry->status.st_mode))
		strlist_add(files, entry->path);
	return 1;
}

/* What the user cannot read, git cannot have stored. */
static void list_files(struct hidden_blobs *self)
{
	const struct host_scan *scan = self->scan;
	struct error unused;
	struct stat status;

	for (size_t i = 0; i < scan->hidden.count; i++) {
		const char *path = scan->hidden.items[i];

		if (!path_beneath(path, self->repo->path) ||
		    file_stat_beneath(scan->sources->dir, path, &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode))
			tree_walk_as_is(scan->sources->dir, path, add_file, &self->files, &unused);
		else if (S_ISREG(status.st_mode))
			strlist_add(&self->files, path);
	}
}

static struct digest hash_files(const struct hidden_blobs *self)
{
	struct hasher *hasher = hasher_new();

	for (size_t i = 0; i < self->files.count; i++) {
		struct stat status = { 0 };

		file_stat_beneath(self->scan->sources->dir, self->files.items[i], &status);
		hasher_add_text(hasher, self->files.items[i]);
		hasher_add(hasher, &status.st_size, sizeof(status.st_size));
		hasher_add(hasher, &status.st_ctim, sizeof(status.st_ctim));
	}
	return hasher_finish(hasher);
}

static void hash_json(struct hasher *hasher, const json_t *value)
{
	scoped_free char *text = json_dumps(value, JSON_SORT_KEYS | JSON_ENCODE_ANY);

	hasher_add_text(hasher, text);
}

/* A commit can only change the result if there is a blob that it could take in. */
static struct digest make_key(const struct hidden_blobs *self, const struct digest *files)
{
	const struct manifest_entry *tables = hidden_blobs_entry(self, "reftable/tables.list");
	const struct manifest_entry *log = hidden_blobs_entry(self, "logs/HEAD");
	const struct blob_record *record = &self->record;
	struct hasher *hasher = hasher_new();
	scoped_json *state = json_object();

	hasher_add_text(hasher, files->hex);
	hasher_add_text(hasher, buffer_text(&self->stash_log));
	if (tables)
		hasher_add(hasher, &tables->ctime, sizeof(tables->ctime));
	for (size_t i = 0; i < self->packs.count; i++)
		hasher_add_text(hasher, self->packs.items[i]);
	for (size_t i = 0; i < record->suspects.count; i++)
		if (hidden_blobs_loose(self, record->suspects.items[i]))
			hasher_add_text(hasher, record->suspects.items[i]);
	if (record->uncommitted.count)
		repo_state_to_json(&self->repo->state, state);
	if (record->uncommitted.count && log)
		hasher_add(hasher, &log->ctime, sizeof(log->ctime));
	hash_json(hasher, state);
	return hasher_finish(hasher);
}

static bool is_hidden(const struct snapshot_rules *rules, char *path)
{
	enum hiding hiding = HIDING_NO_MATCH;

	for (char *end = path; end && hiding != HIDING_EXEMPT;) {
		enum hiding matched;

		if ((end = strchr(end, '/')))
			*end = '\0';
		matched = snapshot_rules_hiding(rules, path, end != NULL);
		hiding = matched == HIDING_NO_MATCH ? hiding : matched;
		if (end)
			*end++ = '/';
	}
	return hiding == HIDING_HIDDEN;
}

struct search {
	struct hidden_blobs *blobs;
	struct table found;
};

static void take_added(void *context, const char *path, const struct tree_change *change)
{
	struct search *search = context;
	scoped_free char *whole = path_join(search->blobs->repo->path, path);

	if (text_starts(change->after, "100") && is_hidden(search->blobs->scan->rules, whole))
		table_put(&search->found, repo_entry_id(change->after), NULL);
}

/* Finds the hidden files that the stashes among these objects add, and empties `ids`. */
static int search_objects(struct search *search, struct buffer *ids, struct error *err)
{
	const struct repo *git = &search->blobs->repo->host;
	scoped_buffer output = { 0 }, commits = { 0 }, stashes = { 0 };
	size_t at = 0;

	if (ids->length &&
	    repo_run(git, GIT("cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)"),
		     ids, &output, err) < 0)
		return -1;
	buffer_truncate(ids, 0);
	for (const char *line; (line = repo_next_field(&output, &at, '\n'));)
		if (text_starts(line, "commit "))
			buffer_printf(&commits, "%s\n", line + strlen("commit "));
	if (commits.length && repo_run(git,
				       GIT("rev-list", "--no-walk=unsorted", "--stdin", "-E",
					   "--grep=^(untracked files|index) on .*: [0-9a-f]{4,} "),
				       &commits, &stashes, err) < 0)
		return -1;
	if (!stashes.length)
		return 0;
	if (repo_run(git,
		     GIT("diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id",
			 "--no-renames", "--diff-filter=A"),
		     &stashes, &output, err) < 0)
		return -1;
	return repo_parse_diff(&output, take_added, search, err);
}

/* Nothing refers to a dropped stash, so every new object has to be looked at. */
static int search_stashes(struct search *search, struct error *err)
{
	struct hidden_blobs *self = search->blobs;
	scoped_buffer ids = { 0 };

	list_objects(self, NULL, &ids);
	for (size_t i = 0; i < self->packs.count; i++) {
		scoped_pack_index index = { 0 };

		if (strlist_has(&self->record.packs, self->packs.items[i]))
			continue;
		if (hidden_blobs_open_index(self, self->packs.items[i], &index, err) < 0)
			return -1;
		for (size_t j = 0; j < index.count; j++) {
			const struct digest id = pack_index_id(&index, j);

			buffer_printf(&ids, "%s\n", id.hex);
			if (ids.length < BATCH_BYTES)
				continue;
			progress_report("searching git's objects for hidden files", j, index.count);
			if (search_objects(search, &ids, err) < 0)
				return -1;
		}
	}
	strlist_free(&self->record.packs);
	strlist_extend(&self->record.packs, &self->packs);
	return search_objects(search, &ids, err);
}

static int find_suspects(struct hidden_blobs *self, struct error *err)
{
	struct blob_record *record = &self->record;
	struct search search = { .blobs = self };
	int result = search_stashes(&search, err);
	struct digest id;

	for (size_t i = 0; i < self->files.count; i++) {
		scoped_fd int fd =
			file_open_regular(self->scan->sources->dir, self->files.items[i]);
		struct stat status;

		if (fd >= 0 && fstat(fd, &status) == 0 &&
		    git_blob_id(&id, fd, status.st_size, self->digits) == 0)
			table_put(&search.found, id.hex, NULL);
	}
	for (size_t i = 0; i < record->suspects.count; i++)
		table_put(&search.found, record->suspects.items[i], NULL);
	for (size_t i = 0; i < record->committed.count; i++)
		table_remove(&search.found, record->committed.items[i]);
	git_blob_id(&id, -1, 0, self->digits);
	table_remove(&search.found, id.hex);
	strlist_free(&record->suspects);
	table_foreach(entry, &search.found)
		strlist_add(&record->suspects, entry->key);
	strlist_sort(&record->suspects);
	table_free(&search.found, NULL);
	return result;
}

/* Sorts the ids by whether the command prints them. Either list may be NULL. */
static int divide(const struct hidden_blobs *self, const char *const *argv,
		  const struct buffer *input, const struct strlist *ids, struct strlist *listed,
		  struct strlist *others, struct error *err)
{
	scoped_buffer output = { 0 };
	scoped_table left = { 0 };
	size_t at = 0;

	if (ids->count && repo_run(&self->repo->host, argv, input, &output, err) < 0)
		return -1;
	for (size_t i = 0; i < ids->count; i++)
		table_put(&left, ids->items[i], NULL);
	for (const char *line; (line = repo_next_field(&output, &at, '\n'));)
		table_remove(&left, line);
	for (size_t i = 0; i < ids->count; i++) {
		struct strlist *list = table_has(&left, ids->items[i]) ? others : listed;

		if (list)
			strlist_add(list, ids->items[i]);
	}
	return 0;
}

/* Git is not asked, because in a partial clone it would try to fetch a missing object. */
static int list_present(const struct hidden_blobs *self, struct strlist *out, struct error *err)
{
	const struct strlist *ids = &self->record.suspects;
	scoped_table packed = { 0 };

	for (size_t i = 0; ids->count && i < self->packs.count; i++) {
		scoped_pack_index index = { 0 };

		if (hidden_blobs_open_index(self, self->packs.items[i], &index, err) < 0)
			return -1;
		for (size_t j = 0; j < ids->count; j++)
			if (pack_index_has(&index, ids->items[j]))
				table_put(&packed, ids->items[j], NULL);
	}
	for (size_t i = 0; i < ids->count; i++)
		if (table_has(&packed, ids->items[i]) || hidden_blobs_loose(self, ids->items[i]))
			strlist_add(out, ids->items[i]);
	return 0;
}

/* The reflogs count as history, because `git gc` fails if an object of theirs is missing. */
static int find_uncommitted(struct hidden_blobs *self, struct error *err)
{
	struct blob_record *record = &self->record;
	scoped_strlist present = { 0 };
	scoped_buffer input = { 0 };
	scoped_table earlier = { 0 };
	bool has_new = false;

	if (list_present(self, &present, err) < 0 ||
	    (present.count &&
	     repo_run(&self->repo->host,
		      GIT("rev-list", "--walk-reflogs", "--exclude=refs/stash", "--all"), NULL,
		      &input, err) < 0))
		return -1;
	for (size_t i = 0; i < record->uncommitted.count; i++)
		table_put(&earlier, record->uncommitted.items[i], NULL);
	for (size_t i = 0; i < present.count; i++)
		has_new |= !table_has(&earlier, present.items[i]);
	for (size_t i = 0; !has_new && i < record->tips.count; i++)
		buffer_printf(&input, "^%s\n", record->tips.items[i]);
	strlist_free(&record->tips);
	strlist_free(&record->uncommitted);
	repo_state_list_tips(&record->tips, &self->repo->state);
	return divide(
		self,
		GIT(LIST_OBJECTS, "--ignore-missing", "--exclude=refs/stash", "--all", "--stdin"),
		&input, &present, &record->committed, &record->uncommitted, err);
}

static int find_withheld(struct hidden_blobs *self, struct error *err)
{
	struct blob_record *record = &self->record;
	scoped_strlist lines = { 0 };

	strlist_free(&record->withheld);
	strlist_free(&record->stashes);
	if (divide(self, GIT(LIST_OBJECTS, "--indexed-objects"), NULL, &record->uncommitted, NULL,
		   &record->withheld, err) < 0)
		return -1;
	strlist_split(&lines, buffer_text(&self->stash_log), "\n");
	for (size_t i = 0; i < lines.count; i++) {
		scoped_free char *id = stash_line_id(lines.items[i], self->digits);
		scoped_strlist needed = { 0 };
		scoped_buffer input = { 0 };

		if (!id)
			continue;
		buffer_printf(&input, "%s\n^%s^\n", id, id);
		if (divide(self, GIT(LIST_OBJECTS, "--ignore-missing", "--stdin"), &input,
			   &record->withheld, &needed, NULL, err) < 0)
			return -1;
		if (needed.count)
			strlist_add(&record->stashes, id);
	}
	return 0;
}

char *stash_line_id(const char *line, size_t digits)
{
	scoped_free char *id = strlen(line) > digits ? xstrndup(line + digits + 1, digits) : NULL;

	return id && repo_is_id(id) ? xstrdup(id) : NULL;
}

/* Profiles that hide different files have separate caches. */
static char *name_cache(const struct hidden_blobs *self, struct error *err)
{
	scoped_free char *state = directory_workspace_state_path(self->scan->workspace, err);
	scoped_json *rules =
		schema_to_json(snapshot_rules_schema(), self->scan->rules, json_object());
	struct hasher *hasher = hasher_new();
	struct digest name;

	hasher_add_text(hasher, self->repo->path);
	hash_json(hasher, json_object_get(rules, "hide"));
	name = hasher_finish(hasher);
	return state ? xasprintf("%s/" CACHES "/%.32s", state, name.hex) : NULL;
}

static int open_cache(struct hidden_blobs *self, struct error *err)
{
	scoped_fd int state = directory_open_workspace_state(self->scan->workspace, err);
	scoped_free char *name = path_join(CACHES, path_base(self->cache));
	scoped_fd int made = state < 0 ? -1 : file_make_dirs(state, name, 0700);
	scoped_json *stored = NULL;
	struct error unused;

	if (state < 0)
		return -1;
	if (made < 0 || (self->dir = directory_lock(state, name, LOCK_EX)) < 0)
		return error_errno(err, "open %s", self->cache);
	stored = json_read(self->dir, HIDDEN_BLOBS_RECORD, &unused);
	schema_from_json(blob_record_schema(), &self->record, stored);
	return 0;
}

int hidden_blobs_find(struct hidden_blobs *self, struct host_scan *scan,
		      const struct host_scan_repo *repo, struct error *err)
{
	scoped_buffer config = { 0 };
	scoped_json *stored = NULL;
	struct digest files, key;

	*self = (struct hidden_blobs){ scan, repo, strlen(repo->state.head), .dir = -1 };
	list_files(self);
	if (!(self->cache = name_cache(self, err)) ||
	    hidden_blobs_read(self, STASH_LOG, &self->stash_log, err) < 0)
		return -1;
	/* `git stash -u` takes the hidden files out of the workspace. */
	if (!self->files.count && !self->stash_log.length &&
	    !hidden_blobs_entry(self, "reftable") && access(self->cache, F_OK) < 0)
		return 0;
	if (open_cache(self, err) < 0 ||
	    (!self->digits && hidden_blobs_read(self, "config", &config, err) < 0))
		return -1;
	if (!self->digits)
		self->digits = strcasestr(buffer_text(&config), "objectformat = sha256")
				       ? HASH_LENGTH
				       : SHA1_DIGITS;
	list_objects(self, &self->packs, NULL);
	files = hash_files(self);
	key = make_key(self, &files);
	if (text_equal(self->record.key, key.hex))
		return 0;
	if (find_suspects(self, err) < 0 || find_uncommitted(self, err) < 0 ||
	    find_withheld(self, err) < 0)
		return -1;
	key = make_key(self, &files);
	schema_set_text(&self->record.key, key.hex);
	stored = schema_to_json(blob_record_schema(), &self->record, json_object());
	return json_save(self->dir, HIDDEN_BLOBS_RECORD, stored, err);
}

void hidden_blobs_free(struct hidden_blobs *self)
{
	free(self->cache);
	close_fd(&self->dir);
	strlist_free(&self->files);
	strlist_free(&self->packs);
	buffer_free(&self->stash_log);
	schema_free(blob_record_schema(), &self->record);
}
