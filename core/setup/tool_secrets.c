#include "core/setup/tool_secrets.h"

#include "core/sandbox/missing_paths.h"
#include "core/sandbox/planner.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define CACHE "searched" /* In the state directory. */
#define CACHE_BYTES_MAX (16 << 20)
#define LEVELS_MAX 3
/* The top is always searched, and each level beneath it only within these. */
#define DIRECTORIES_MAX 32
#define ENTRIES_MAX 2000
#define SCRIPT_BYTES_MAX (64 << 10)
/* A file that has changed this recently could change again and keep its time. */
#define RACY_NS (20 * NS_PER_MS)

/* A search's result is a list of "KIND STAMP PATH", each ended by a NUL. Paths are from the top. */
enum find_kind {
	FIND_CLEAN = 'c',   /* A directory or a script that was read. */
	FIND_TOKEN = 't',   /* A script with a secret. */
	FIND_NAMED = 'n',   /* files.hide matches it. */
	FIND_PRIVATE = 'p', /* A dot file or a private data file, beside a bin directory. */
};

struct tool_search {
	struct config *config;
	const char *top;
	bool is_beside, is_racy;
	bool reads_any; /* It reads a file that is no script. */
	int dir;	/* The top, or for a single file its directory. */
	struct buffer finds;
	size_t entries;
};

static unsigned long long stamp_of(const struct stat *status)
{
	return (unsigned long long)clock_from_timespec(status->st_ctim) + status->st_ino;
}

static void add_find(struct tool_search *self, enum find_kind kind, const char *path,
		     const struct stat *status)
{
	const int64_t age = clock_now() - clock_from_timespec(status->st_ctim);

	self->is_racy |= age < (status->st_ctim.tv_nsec ? RACY_NS : 2 * NS_PER_SECOND);
	buffer_printf(&self->finds, "%c %llx %s", kind, stamp_of(status), path);
	buffer_add_byte(&self->finds, '\0');
}

/* Reads the find at `*at`, which starts at 0. Returns its path, or NULL at the end. */
static const char *next_find(const struct buffer *finds, size_t *at, char *kind,
			     unsigned long long *stamp)
{
	const char *line = buffer_text(finds) + MIN(*at, finds->length);
	char *end;

	if (!*line)
		return NULL;
	*at += strlen(line) + 1;
	*kind = *line;
	*stamp = strtoull(line + 1, &end, 16);
	return end + (*end == ' ');
}

static bool may_be_script(const char *path, const struct stat *status, int level)
{
	static const char *const shells[] = { ".sh", ".bash", ".zsh", ".fish", NULL };
	static const char *const others[] = { ".py", ".rb", ".pl", ".js", NULL };

	return S_ISREG(status->st_mode) && status->st_size <= SCRIPT_BYTES_MAX &&
	       (status->st_mode & 0111 || text_ends_any(path, shells) ||
		(!level && text_ends_any(path, others)));
}

static void search_script(struct tool_search *self, const char *path, const struct stat *status)
{
	scoped_buffer text = { 0 };

	if (file_read_regular(self->dir, path, &text, SCRIPT_BYTES_MAX) == 0 &&
	    strlen(buffer_text(&text)) == text.length)
		add_find(self,
			 config_has_secret(self->config, buffer_text(&text)) ? FIND_TOKEN
									     : FIND_CLEAN,
			 path, status);
}

static void search_entry(struct tool_search *self, const char *path, int level,
			 struct strlist *deeper)
{
	struct stat status;
	int hiding;

	if (fstatat(self->dir, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	hiding = config_default_hiding(self->config->policy, path, S_ISDIR(status.st_mode));
	if (hiding > 0)
		add_find(self, FIND_NAMED, path, &status);
	else if (self->is_beside && !level && tools_looks_private(path, status.st_mode))
		add_find(self, FIND_PRIVATE, path, &status);
	else if (self->reads_any || may_be_script(path, &status, level))
		search_script(self, path, &status);
	else if (S_ISDIR(status.st_mode) && !hiding && !text_equal(path_base(path), ".git"))
		strlist_add(deeper, path);
}

static void search_level(struct tool_search *self, const struct strlist *directories, int level,
			 size_t searched)
{
	scoped_strlist deeper = { 0 };

	for (size_t i = 0; i < directories->count && self->entries < ENTRIES_MAX; i++) {
		const char *directory = directories->items[i];
		scoped_strlist names = { 0 };
		struct stat status;

		if (fstatat(self->dir, directory, &status, AT_EMPTY_PATH) < 0)
			continue;
		add_find(self, FIND_CLEAN, directory, &status);
		file_list(self->dir, directory, &names);
		self->entries += names.count;
		for (size_t j = 0; j < names.count; j++) {
			scoped_free char *path =
				xasprintf("%s%s%s", directory, level ? "/" : "", names.items[j]);

			search_entry(self, path, level, &deeper);
		}
	}
	searched += directories->count;
	if (level + 1 < LEVELS_MAX && searched + deeper.count <= DIRECTORIES_MAX)
		search_level(self, &deeper, level + 1, searched);
}

static bool is_current(const struct tool_search *self)
{
	unsigned long long stamp;
	struct stat status;
	const char *path;
	char kind;

	for (size_t at = 0; (path = next_find(&self->finds, &at, &kind, &stamp));)
		if (fstatat(self->dir, path, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0 ||
		    stamp_of(&status) != stamp)
			return false;
	return self->finds.length > 0;
}

/* `name` is "" for a directory. If the result cannot be stored, the next start searches again. */
static void find_secrets(struct tool_search *self, const char *name, int cache, const char *rules)
{
	scoped_free char *key = xasprintf("%s %d%d %s/%s", rules, self->is_beside, self->reads_any,
					  self->top, name);
	const struct digest digest = hash_bytes(key, strlen(key));
	scoped_strlist start = { 0 };
	struct error ignored;

	if (file_read_regular(cache, digest.hex, &self->finds, CACHE_BYTES_MAX) == 0 &&
	    is_current(self))
		return;
	buffer_truncate(&self->finds, 0);
	if (*name) {
		search_entry(self, name, 0, &start);
	} else {
		strlist_add(&start, "");
		search_level(self, &start, 0, 0);
	}
	if (!self->is_racy && self->finds.length)
		file_replace(cache, digest.hex, self->finds.data, self->finds.length, &ignored);
}

/* Whether a profile of the user's mounts the path, or something above it. */
static bool is_chosen(const struct layout *layout, const char *path)
{
	for (size_t i = 0; i < layout->chosen.count; i++)
		if (path_beneath(path, layout->chosen.items[i]))
			return true;
	return false;
}

/* Toolchains come with files such as .npmrc, which nothing misses. */
static void withhold_finds(struct layout *layout, const struct tool_search *self)
{
	unsigned long long stamp;
	const char *name;
	char kind;

	for (size_t at = 0; (name = next_find(&self->finds, &at, &kind, &stamp));) {
		scoped_free char *path = kind == FIND_CLEAN ? NULL : path_join(self->top, name);

		if (!path || is_chosen(layout, path) || plan_overrides(&layout->plan, path))
			continue;
		plan_withhold(&layout->plan, path, NULL);
		CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = path,
		      .why = kind == FIND_PRIVATE ? "it looks private" : "secrets stay outside",
		      .step = STEP_GRANT,
		      .is_quiet = kind == FIND_PRIVATE ||
				  (kind == FIND_NAMED &&
				   path_is_private(self->top, layout->plan.places.home)));
	}
}

/* A stored result holds for one version of the shipped rules. */
static struct digest hash_rules(const struct policy *policy)
{
	struct error ignored;
	scoped_free char *shipped = directory_shipped("profiles", &ignored);
	scoped_free char *path = path_join(shipped ?: "", SECRET_RULES);
	struct hasher *hasher = hasher_new();
	struct stat status;

	if (stat(path, &status) == 0)
		hasher_add(hasher, &status.st_ctim, sizeof(status.st_ctim));
	policy_foreach(entry, policy, KEY_FILES_HIDE)
		if (entry->is_default)
			hasher_add_text(hasher, entry->text);
	return hasher_finish(hasher);
}

static void search_mount(struct layout *layout, const char *source, bool is_beside, int cache,
			 const char *rules)
{
	scoped_fd int dir = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_free char *parent = dir < 0 ? path_parent(source) : NULL;
	struct tool_search self = { &layout->config, parent ?: source,
				    .is_beside = is_beside && !parent };

	if (parent)
		dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	self.dir = dir;
	find_secrets(&self, parent ? path_base(source) : "", cache, rules);
	withhold_finds(layout, &self);
	buffer_free(&self.finds);
}

bool tool_secrets_is_clean(struct config *config, const char *real)
{
	const struct digest rules = hash_rules(config->policy);
	struct error ignored;
	scoped_free char *parent = path_parent(real);
	scoped_fd int cache = directory_open_state(CACHE, &ignored);
	scoped_fd int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct tool_search self = { config, parent, .reads_any = true, .dir = dir };
	bool is_clean;

	find_secrets(&self, path_base(real), cache, rules.hex);
	is_clean = *buffer_text(&self.finds) == FIND_CLEAN;
	buffer_free(&self.finds);
	return is_clean;
}

void tool_secrets_withhold(struct layout *layout, const struct policy *policy)
{
	const struct mount_plan *plan = &layout->plan;
	scoped_strlist sources = { 0 }, beside = { 0 };
	scoped_fd int cache = -1;
	struct digest rules;
	struct error ignored;

	policy_texts(policy, KEY_BESIDE, &beside);
	/* Installed packages are not searched, as in the workspace. */
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if ((step->kind == MOUNT_READ || step->kind == MOUNT_SCRATCH) && !step->is_system &&
		    (path_beneath(step->source, plan->places.home) ||
		     strlist_has(&beside, path_base(step->source))) &&
		    !text_equal(path_base(step->source), "node_modules") &&
		    !is_chosen(layout, step->source))
			strlist_add_once(&sources, step->source);
	if (!sources.count)
		return;
	rules = hash_rules(policy);
	cache = directory_open_state(CACHE, &ignored);
	for (size_t i = 0; i < sources.count; i++)
		search_mount(layout, sources.items[i],
			     strlist_has(&beside, path_base(sources.items[i])), cache, rules.hex);
}
