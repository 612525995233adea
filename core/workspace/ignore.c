#include "core/workspace/ignore.h"

#include <locale.h>

#include "core/policy/glob.h"
#include "core/util/file.h"
#include "core/util/json.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The patterns that apply beneath one directory. The last one that matches decides. */
struct ignore_rules {
	struct path_pattern *patterns;
	size_t count;
	size_t prefix_length; /* Of the directory's path, with its slash. */
};

struct repo_loader {
	struct ignore *ignore;
	const char *top;
};

static int add_rules(struct ignore *self, const char *directory, int dir, const char *file,
		     struct error *err)
{
	struct ignore_rules *rules = table_get(&self->rules, directory);
	scoped_buffer text = { 0 };
	const char *line;

	if (file_read(dir, file, &text, 2 * IGNORE_FILE_MAX + 1) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "read the saved ignore rules");
	if (!rules)
		table_put(&self->rules, directory, rules = xcalloc(1, sizeof(*rules)));
	rules->prefix_length = *directory ? strlen(directory) + 1 : 0;
	for (line = buffer_text(&text); *line; line += strspn(line, "\n")) {
		struct path_pattern pattern;
		size_t length;

		line += text_starts(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
		length = strcspn(line, "\n");
		if (path_pattern_parse(&pattern, line,
				       length - (length && line[length - 1] == '\r')))
			*array_push(rules->patterns, rules->count) = pattern;
		line += length;
	}
	return 0;
}

static int add_gitignore(void *context, const struct tree_entry *entry, struct error *err)
{
	const struct repo_loader *loader = context;
	scoped_free char *path = path_join(loader->top, entry->path),
			 *directory = path_parent(path);

	if (S_ISDIR(entry->status.st_mode))
		return !text_equal(entry->name, ".git");
	return add_rules(loader->ignore, directory, entry->dir, entry->name, err);
}

static int load_repo(struct ignore *self, const char *top, int session_dir, const char *copies,
		     struct error *err)
{
	scoped_fd int dir = file_open_beneath(session_dir, copies, O_PATH | O_DIRECTORY, 0);

	if (dir < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open the saved ignore rules");
	return add_rules(self, top, dir, IGNORE_EXCLUDE, err) < 0
		       ? -1
		       : tree_walk_as_is(dir, "", add_gitignore, &(struct repo_loader){ self, top },
					 err);
}

int ignore_load(struct ignore *self, const struct session *session, struct error *err)
{
	scoped_json *record = json_read(session->dir, IGNORE_RECORD, err);
	scoped_strlist tracked = { 0 };
	scoped_buffer text = { 0 };
	struct digest digest;

	if (!record)
		return error_wrap(err, "session %s", session->id);
	json_add_line(&text, record);
	digest = hash_bytes(text.data, text.length);
	if (text_equal(digest.hex, self->digest.hex))
		return 0;
	ignore_free(self);
	field_list(record, "repositories", &self->repos);
	field_list(record, "tracked", &tracked);
	for (size_t i = 0; i < tracked.count; i++) {
		do
			table_put(&self->tracked, tracked.items[i], NULL);
		while (tree_go_up(tracked.items[i]));
	}
	for (size_t i = 0; i < self->repos.count; i++) {
		scoped_free char *copies =
			xasprintf(IGNORE_RULES "/%s/%zu", field_text(record, "rules"), i);

		if (load_repo(self, self->repos.items[i], session->dir, copies, err) < 0)
			return error_wrap(err, "session %s", session->id);
	}
	self->digest = digest;
	return 0;
}

/* `levels` has the rules of the directories above `path`. Those of a deeper one take precedence. */
static bool is_excluded(const struct ignore_rules *levels, size_t count, const char *path,
			bool is_dir)
{
	while (count--) {
		const struct ignore_rules *rules = &levels[count];

		for (size_t i = rules->count; i--;)
			if (path_pattern_matches(&rules->patterns[i], path + rules->prefix_length,
						 is_dir))
				return !rules->patterns[i].negated;
	}
	return false;
}

/* Goes down from the repository's top, since nothing in an excluded directory can be included. */
static bool matches_in_repo(const struct ignore *self, const char *top, const char *path,
			    bool is_dir)
{
	scoped_free char *prefix = xstrdup(path);
	scoped_free struct ignore_rules *levels = NULL;
	size_t count = 0, length = strlen(top);

	for (prefix[length] = '\0'; path[length];) {
		const struct ignore_rules *rules = table_get(&self->rules, prefix);

		if (rules)
			*array_push(levels, count) = *rules;
		prefix[length] = path[length];
		length += 1 + strcspn(path + length + 1, "/");
		prefix[length] = '\0';
		if (is_excluded(levels, count, prefix, is_dir || path[length]))
			return true;
	}
	return false;
}

bool ignore_matches(const struct ignore *self, const char *path, bool is_dir)
{
	const char *top = NULL;
	locale_t previous;
	bool matches;

	/* A repository's rules do not reach into one that is nested in it. */
	for (size_t i = 0; i < self->repos.count; i++) {
		const char *within = path_beneath(path, self->repos.items[i]);

		if (within && (*within || is_dir))
			top = self->repos.items[i];
	}
	if (!top || !self->rules.count || table_has(&self->tracked, path))
		return false;
	/* Git matches bytes, and fnmatch does so only in the C locale. */
	previous = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
	matches = matches_in_repo(self, top, path, is_dir);
	freelocale(uselocale(previous));
	return matches;
}

static void rules_free(void *value)
{
	struct ignore_rules *rules = value;

	for (size_t i = 0; i < rules->count; i++)
		free(rules->patterns[i].glob);
	free(rules->patterns);
	free(rules);
}

void ignore_free(struct ignore *self)
{
	strlist_free(&self->repos);
	table_free(&self->rules, rules_free);
	table_free(&self->tracked, NULL);
	*self = (struct ignore){ 0 };
}
