#include "core/setup/secret_search.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "core/sandbox/planner.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/util/table.h"
#include "core/util/worker.h"

#define CACHE                                                                                      \
	"searched" /* In the state directory. A file has "KIND STAMP PATH\0" for each find.        \
		    */
#define CACHE_BYTES_MAX (256 << 20)
#define FILE_BYTES_MAX (64 << 10)
#define FINDS_PER_THREAD 1000
/* A file that has changed this recently could change again and keep its time. */
#define RACY_NS (20 * NS_PER_MS)

struct walk {
	struct secret_searcher *searcher;
	const struct secret_search *search;
	int top;
	struct finds *finds;
	struct finds stored;
	bool *is_stale;	    /* For each stored find. */
	atomic_size_t next; /* The next stored find to compare. */
	struct table known; /* The stored paths. */
};

static void search_entry(struct walk *, const char *path);

static uint64_t stamp_of(const struct stat *status)
{
	return (uint64_t)clock_from_timespec(status->st_ctim) + status->st_ino;
}

static int stat_entry(const struct walk *self, const char *path, struct stat *status)
{
	return fstatat(self->top, path, status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
}

static void add_find(struct finds *finds, enum find_kind kind, const char *path, uint64_t stamp)
{
	*array_push(finds->items, finds->count) = (struct find){ kind, xstrdup(path), stamp };
}

static void add_new_find(struct walk *self, enum find_kind kind, const char *path,
			 const struct stat *status)
{
	const int64_t age = clock_now() - clock_from_timespec(status->st_ctim);
	const bool is_racy = age < (status->st_ctim.tv_nsec ? RACY_NS : 2 * NS_PER_SECOND);

	add_find(self->finds, kind, path, is_racy ? 0 : stamp_of(status));
	progress_report("Searching your tools for secrets", self->finds->count, 0);
}

/* A toolchain has many thousands of source files, so those are read only at the top. */
static bool is_script_or_settings(const char *path, const struct stat *status)
{
	static const char *const suffixes[] = { ".sh",	 ".bash", ".zsh", ".fish",	 ".env",
						".json", ".yaml", ".yml", ".toml",	 ".ini",
						".cfg",	 ".conf", ".cnf", ".properties", ".pem",
						".key",	 NULL };
	const char *name = path_base(path);

	return status->st_mode & 0111 || name == path || !strchr(name + 1, '.') ||
	       text_ends_any(name, suffixes) || text_equal(name, "settings.xml");
}

static void search_file(struct walk *self, const char *path, const struct stat *status)
{
	scoped_buffer text = { 0 };
	bool has_secret;

	if (status->st_size > FILE_BYTES_MAX ||
	    !(self->search->reads_any || is_script_or_settings(path, status)) ||
	    file_read_regular(self->top, path, &text, FILE_BYTES_MAX) < 0 ||
	    strlen(buffer_text(&text)) != text.length)
		return;
	has_secret = config_has_secret(self->searcher->config, buffer_text(&text));
	add_new_find(self, has_secret ? FIND_TOKEN : FIND_CLEAN, path, status);
}

static void locate_downloads(struct secret_searcher *searcher)
{
	const struct policy *policy = searcher->config->policy;
	scoped_strlist places = { 0 };

	policy_foreach(entry, policy, KEY_DOWNLOADS)
		config_locate(searcher->config, entry->text, &places);
	for (size_t i = 0; i < places.count; i++) {
		scoped_free char *source = config_host_path(policy, places.items[i]);
		scoped_free char *real = realpath(source, NULL);

		if (real)
			strlist_add(&searcher->downloads, real);
	}
	searcher->has_downloads = true;
}

static bool is_downloaded(const struct walk *self, const char *path)
{
	scoped_free char *whole = path_join(self->search->top, path);
	struct secret_searcher *searcher = self->searcher;

	if (text_ends(whole, "/.git/objects"))
		return true;
	if (!searcher->has_downloads)
		locate_downloads(searcher);
	for (size_t i = 0; i < searcher->downloads.count; i++) {
		const char *inner = path_beneath(whole, searcher->downloads.items[i]);

		if (inner && *inner)
			return true;
	}
	return false;
}

/* An entry that is stored already is left to refresh(). */
static void search_directory(struct walk *self, const char *directory, const struct stat *status)
{
	scoped_strlist names = { 0 };

	add_new_find(self, FIND_DIRECTORY, directory, status);
	file_list(self->top, directory, &names);
	for (size_t i = 0; i < names.count && self->finds->count <= SEARCH_FINDS_MAX; i++) {
		scoped_free char *path =
			xasprintf("%s%s%s", directory, *directory ? "/" : "", names.items[i]);

		if (!table_has(&self->known, path))
			search_entry(self, path);
	}
}

static void search_entry(struct walk *self, const char *path)
{
	const struct policy *policy = self->searcher->config->policy;
	struct stat status;
	int hiding;

	if (stat_entry(self, path, &status) < 0)
		return;
	hiding = *path ? config_default_hiding(policy, path, S_ISDIR(status.st_mode)) : 0;
	if (!*path)
		search_directory(self, path, &status);
	else if (hiding > 0)
		add_new_find(self, FIND_NAMED, path, &status);
	else if (self->search->is_beside && !strchr(path, '/') &&
		 tools_looks_private(path, status.st_mode))
		add_new_find(self, FIND_PRIVATE, path, &status);
	else if (S_ISREG(status.st_mode))
		search_file(self, path, &status);
	else if (S_ISDIR(status.st_mode) && !hiding && !is_downloaded(self, path))
		search_directory(self, path, &status);
}

static void compare_stamps(void *context)
{
	struct walk *self = context;
	struct stat status;

	for (size_t i; (i = atomic_fetch_add(&self->next, 1)) < self->stored.count;)
		self->is_stale[i] = stat_entry(self, self->stored.items[i].path, &status) < 0 ||
				    stamp_of(&status) != self->stored.items[i].stamp;
}

/* Takes over the stored finds that are current, and searches the others again. */
static void refresh(struct walk *self)
{
	const char *gone = NULL; /* A directory that is one no longer. */

	array_foreach(const struct find, find, self->stored.items, self->stored.count)
		table_put(&self->known, find->path, NULL);
	for (size_t i = 0; i < self->stored.count; i++) {
		const struct find *find = &self->stored.items[i];
		const size_t before = self->finds->count;

		if (gone && path_beneath(find->path, gone))
			continue;
		if (self->is_stale[i])
			search_entry(self, find->path);
		else
			add_find(self->finds, find->kind, find->path, find->stamp);
		if (self->finds->count == before ||
		    self->finds->items[before].kind != FIND_DIRECTORY)
			gone = find->path;
	}
}

static void load(struct finds *finds, int cache, const char *name)
{
	scoped_buffer text = { 0 };

	if (file_read_regular(cache, name, &text, CACHE_BYTES_MAX) < 0)
		return;
	for (size_t at = 0; at < text.length && text.data[at]; at += strlen(text.data + at) + 1) {
		char *end;
		const uint64_t stamp = strtoull(text.data + at + 1, &end, 16);

		add_find(finds, (enum find_kind)text.data[at], end + (*end == ' '), stamp);
	}
}

/* If the result cannot be stored, the next start searches again. */
static void store(const struct finds *finds, int cache, const char *name)
{
	scoped_buffer text = { 0 };
	struct error ignored;

	array_foreach(const struct find, find, finds->items, finds->count) {
		buffer_printf(&text, "%c %" PRIx64 " %s", find->kind, find->stamp, find->path);
		buffer_add_byte(&text, '\0');
	}
	file_replace(cache, name, buffer_text(&text), text.length, &ignored);
}

static bool is_current(struct walk *self)
{
	workers_spread(self->stored.count, FINDS_PER_THREAD, compare_stamps, self);
	for (size_t i = 0; i < self->stored.count; i++)
		if (self->is_stale[i])
			return false;
	return self->stored.count > 0;
}

bool secret_search(struct secret_searcher *searcher, const struct secret_search *search,
		   struct finds *finds)
{
	scoped_free char *key = xasprintf("%s %d%d %s/%s", searcher->rules.hex, search->is_beside,
					  search->reads_any, search->top, search->name);
	const struct digest digest = hash_bytes(key, strlen(key));
	scoped_fd int top = open(search->top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct walk self = { searcher, search, top, .finds = finds };

	load(&self.stored, searcher->cache, digest.hex);
	self.is_stale = xcalloc(self.stored.count + 1, sizeof(*self.is_stale));
	if (is_current(&self)) {
		*finds = self.stored;
	} else {
		if (self.stored.count)
			refresh(&self);
		else
			search_entry(&self, search->name);
		if (finds->count + self.stored.count > 0 && finds->count <= SEARCH_FINDS_MAX)
			store(finds, searcher->cache, digest.hex);
		finds_free(&self.stored);
	}
	free(self.is_stale);
	table_release(&self.known);
	return finds->count <= SEARCH_FINDS_MAX;
}

void finds_free(struct finds *finds)
{
	array_foreach(struct find, find, finds->items, finds->count)
		free(find->path);
	free(finds->items);
	*finds = (struct finds){ 0 };
}

static struct digest hash_rules(const struct policy *policy)
{
	struct error ignored;
	scoped_free char *shipped = directory_shipped("profiles", &ignored);
	scoped_free char *path = path_join(shipped ?: "", SECRET_RULES);
	struct hasher *hasher = hasher_new();
	struct stat status;

	if (stat(path, &status) == 0)
		hasher_add(hasher, &status.st_ctim, sizeof(status.st_ctim));
	policy_foreach(entry, policy, KEY_ANY)
		if (entry->key == KEY_DOWNLOADS ||
		    (entry->key == KEY_FILES_HIDE && entry->is_default))
			hasher_add_text(hasher, entry->text);
	return hasher_finish(hasher);
}

struct secret_searcher secret_searcher_open(struct config *config)
{
	struct error ignored;

	return (struct secret_searcher){ config, hash_rules(config->policy),
					 .cache = directory_open_state(CACHE, &ignored) };
}

void secret_searcher_close(struct secret_searcher *searcher)
{
	if (searcher->cache >= 0)
		close(searcher->cache);
	strlist_free(&searcher->downloads);
}
