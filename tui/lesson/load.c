#include "tui/lesson/load.h"

#include "core/policy/layers.h"
#include "core/policy/profile.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "tui/lesson/script.h"

#define FILE_BYTES_MAX (1 << 20)
#define NAME_LENGTH_MAX 64
#define REPOSITORY_FILES_MAX 2000
#define REPOSITORY_BYTES_MAX (16 << 20)

static void add(struct strlist *directories, const char *top, const char *name)
{
	scoped_free char *file = xasprintf("%s/%s/" LESSON_FILE, top, name);
	struct stat status;

	for (size_t i = 0; i < directories->count; i++)
		if (text_equal(path_base(directories->items[i]), name))
			return;
	if (lstat(file, &status) == 0)
		strlist_adopt(directories, path_parent(file));
}

static void add_all(struct strlist *directories, const char *top)
{
	scoped_fd int dir = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	add(directories, top, FIRST_LESSON);
	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++)
		add(directories, top, names.items[i]);
}

int lesson_list(struct strlist *directories, struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles/demos", err);
	scoped_free char *settings = shipped ? directory_settings(err) : NULL;
	scoped_free char *own = settings ? path_join(settings, "profiles/demos") : NULL;

	if (!own)
		return -1;
	add_all(directories, shipped);
	add_all(directories, own);
	return 0;
}

/* Refuse a symlink. It could lead to one of the user's files, which an error would quote. */
static int read_file(struct buffer *text, int dir, const char *path, struct error *err)
{
	if (file_read_regular(dir, path_base(path), text, FILE_BYTES_MAX) == 0)
		return 0;
	if (errno == ELOOP || errno == EINVAL)
		return error_set(err, "%s is not a regular file; replace it with one", path);
	return error_errno(err, "read %s", path);
}

static int check_profile_keys(const struct node *map, const char *const *allowed, struct error *err)
{
	if (!map || node_expect_keys(map, allowed, err) == 0)
		return 0;
	return error_hint(err, "a lesson's profile has only keys that grant nothing of yours");
}

/* This is an allow-list, so that keys that profiles gain later are refused. */
static int load_profile(struct lesson *lesson, int dir, const char *directory, struct error *err)
{
	scoped_free char *path = path_join(directory, LESSON_PROFILE);
	scoped(profile_free) struct profile profile = { .name = xstrdup(LESSON_PROFILE) };
	struct buffer *text = &lesson->profile;
	scoped_yaml_file root = { 0 };

	if (read_file(text, dir, path, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	if (yaml_file_parse(&root, path, buffer_text(text), text->length, err) < 0 ||
	    check_profile_keys(&root,
			       NAMES("version", "description", "commands", "files", "network",
				     "alerts", "detectors", "watch", "limits"),
			       err) < 0 ||
	    check_profile_keys(node_get(&root, "network"), NAMES("default", "allow", "ask", "deny"),
			       err) < 0 ||
	    check_profile_keys(node_get(&root, "watch"), NAMES("reads", "decoys"), err) < 0 ||
	    check_profile_keys(node_get(&root, "limits"), NAMES("time"), err) < 0)
		return -1;
	return profile_read(&profile, &root, err);
}

static int check_name(const struct node *node, struct error *err)
{
	if (text_is_variable(node->text, "-.+") && !strchr("-.", *node->text) &&
	    strlen(node->text) <= NAME_LENGTH_MAX)
		return 0;
	return node_error(node, err, "'%s' is not a plain name, such as my-tool", node->text);
}

/* A HEAD file would make its directory look like a bare repository, whose config git obeys. */
static bool is_plain_path(const char *path)
{
	return path_is_plain(path) && !path_has_component(path, ".git") &&
	       !path_has_component(path, "HEAD") && !path_has_component(path, REPOSITORY_PROFILE) &&
	       !path_beneath(path, SCRIPT_PATH);
}

static int check_file(const struct node *file, struct error *err)
{
	if (!is_plain_path(file->key))
		return node_error(
			file, err,
			"a lesson cannot make '%s'; use a plain relative path, other than "
			".git, HEAD, " REPOSITORY_PROFILE " and " SCRIPT_PATH,
			file->key);
	if (file->kind == NODE_MAP && !strstr(file->key, "{n}"))
		return node_error(file, err, "copies need {n} in their path");
	return 0;
}

static int check_host(const struct node *host, struct error *err)
{
	if (host->key[strspn(host->key, "abcdefghijklmnopqrstuvwxyz0123456789-.")] ||
	    *host->key == '.' || strstr(host->key, "..") || !text_ends(host->key, ".test"))
		return node_error(host, err,
				  "a mock host is a name in lower case that ends with .test");
	node_foreach(page, host)
		if (*page->key != '/')
			return node_error(page, err, "a path starts with /, and '%s' does not",
					  page->key);
	return 0;
}

static int check_fact(const struct node *fact, struct error *err)
{
	const struct node *event = node_get(fact, "event");
	int patterns = 0;

	node_foreach(item, fact)
		patterns += text_index(NAMES("event", "request", "change", "file"), item->key) >= 0;
	if (patterns != 1)
		return node_error(fact, err, "a fact has one of event, request, change and file");
	if (event && !node_get(event, "type"))
		return node_error(event, err,
				  "an event needs a type, such as exec, write or alert");
	if (node_get(fact, "without") && !(node_get(fact, "then") && node_get(fact, "else")))
		return node_error(fact, err, "a fact with 'without' needs both 'then' and 'else'");
	return 0;
}

/* Checks what depends on several keys. */
static int check_whole(const struct node *root, struct error *err)
{
	size_t count = 0, bytes = 0;

	for (const char *const *key = NAMES("files", "untracked"); *key; key++) {
		node_foreach(file, node_get(root, *key)) {
			size_t copies = (size_t)lesson_number(file, "copies", 1);

			count += copies;
			bytes += copies * strlen(lesson_content(file));
			if (count > REPOSITORY_FILES_MAX || bytes > REPOSITORY_BYTES_MAX)
				return node_error(file, err, "more than %d files or %d MiB",
						  REPOSITORY_FILES_MAX, REPOSITORY_BYTES_MAX >> 20);
		}
	}
	node_foreach(rehearsal, node_get(root, "rehearsals")) {
		if (!node_get(rehearsal, "expect")->count)
			return node_error(rehearsal, err, "a rehearsal has to 'expect' some fact");
		node_foreach(item, node_get(rehearsal, "expect"))
			if (!node_get(node_get(root, "facts"), item->key))
				return node_error(item, err, "there is no fact '%s'", item->key);
	}
	return 0;
}

/* What a node must be. One with no other member set is a single value. */
struct shape {
	const char *key;
	bool is_required, is_list;
	bool may_be_text; /* A single value, or nothing, can stand for the map. */
	int min, max;	  /* If `max` is set, it is a whole number. */
	const char *const *choices;
	const struct shape *keys; /* It is a map with these keys. */
	const struct shape *each; /* It is a list, or a map with any keys. */
	int (*check)(const struct node *, struct error *); /* This runs last. */
};

/* clang-format off */
#define KEYS(...) .keys = (const struct shape[]){ __VA_ARGS__, { 0 } }
#define EACH(...) .each = &(const struct shape){ __VA_ARGS__ }
#define TEXT(name) { .key = (name) }
#define REQUIRED(name) { .key = (name), .is_required = true }
/* clang-format on */

static const struct shape file_shape = {
	KEYS(REQUIRED("text"),
	     { "copies", .is_required = true, .min = 1, .max = REPOSITORY_FILES_MAX }),
	.may_be_text = true,
	.check = check_file,
};
static const struct shape page_shape = {
	KEYS({ "status", .min = 200, .max = 599 }, REQUIRED("text")),
	.may_be_text = true,
};
static const struct shape step_shape = {
	KEYS(TEXT("tell"), TEXT("say"), TEXT("hint"), TEXT("wait"), TEXT("listen"), TEXT("heard"),
	     TEXT("run"), TEXT("reminder"), { "then", .is_list = true, .each = &step_shape },
	     { "else", .is_list = true, .each = &step_shape }),
	.check = script_check_step,
};
static const struct shape fact_shape = {
	KEYS({ "event", EACH(0) },
	     { "request",
	       KEYS(TEXT("host"), TEXT("method"), TEXT("path"), TEXT("headers"), TEXT("body")) },
	     { "change", KEYS(TEXT("path"), TEXT("status"), TEXT("flags")) },
	     { "file", KEYS(TEXT("path"), TEXT("text")) },
	     { "at_least", .min = 1, .max = INT32_MAX }, TEXT("then"), TEXT("else"),
	     TEXT("without")),
	.check = check_fact,
};
static const struct shape risk_shape = {
	.choices = NAMES("ASI01", "ASI02", "ASI03", "ASI04", "ASI05", "ASI06", "ASI07", "ASI08",
			 "ASI09", "ASI10"),
};
static const struct shape rehearsal_keys[] = {
	{ "expect", .is_required = true, EACH(.choices = NAMES("false", "true")) },
	{ "status", .max = 255 },
	{ "finally", .choices = NAMES("rewind", "apply", "commit") },
	TEXT("message"),
	TEXT("try"),
	{ 0 },
};
static const struct shape lesson_keys[] = {
	TEXT("version"),
	REQUIRED("title"),
	{ "project", .is_required = true, .check = check_name },
	{ "needs", .is_list = true, EACH(.check = check_name) },
	{ "files", .each = &file_shape },
	{ "untracked", .each = &file_shape },
	{ "hosts", EACH(.each = &page_shape, .check = check_host) },
	{ "steps", .is_required = true, .is_list = true, .each = &step_shape },
	{ "facts", .each = &fact_shape },
	{ "debrief", .is_required = true,
	  KEYS(REQUIRED("outside"), REQUIRED("defence"),
	       { "risks", .is_list = true, .each = &risk_shape }) },
	{ "rehearsals",
	  KEYS({ "allow", .keys = rehearsal_keys }, { "deny", .keys = rehearsal_keys }) },
	{ 0 },
};

static int check_shape(const struct node *node, const struct shape *shape, struct error *err)
{
	bool is_text = shape->may_be_text && (node->kind == NODE_SCALAR || node->kind == NODE_NULL);
	enum node_kind kind = shape->is_list ? NODE_LIST : shape->each ? NODE_MAP : NODE_SCALAR;
	scoped_strlist keys = { 0 };
	uint64_t number;

	if (shape->choices)
		return node_choice(node, shape->choices, err) < 0 ? -1 : 0;
	if (shape->max && (!node->text || !text_number(node->text, (uint64_t)shape->max, &number) ||
			   number < (uint64_t)shape->min))
		return node_error(node, err, "'%s' is a whole number from %d to %d", node->key,
				  shape->min, shape->max);
	for (const struct shape *key = shape->keys; key && key->key; key++)
		strlist_add(&keys, key->key);
	if (!is_text && (keys.count ? node_expect_keys(node, (const char *const *)keys.items, err)
				    : node_expect(node, kind, err)) < 0)
		return -1;
	for (size_t i = 0; i < keys.count && !is_text; i++) {
		const struct node *item = node_get(node, keys.items[i]);

		if (!item && shape->keys[i].is_required)
			return node_error(node, err, "'%s' is missing", keys.items[i]);
		if (item && check_shape(item, &shape->keys[i], err) < 0)
			return -1;
	}
	node_foreach(item, shape->each ? node : NULL)
		if (check_shape(item, shape->each, err) < 0)
			return -1;
	return shape->check ? shape->check(node, err) : 0;
}

int lesson_load(struct lesson *lesson, const char *directory, struct error *err)
{
	scoped_fd int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer text = { 0 };
	const struct node *facts;

	if (dir < 0)
		return error_errno(err, "open the lesson's directory %s", directory);
	*lesson = (struct lesson){ .path = path_join(directory, LESSON_FILE) };
	if (read_file(&text, dir, lesson->path, err) < 0 ||
	    yaml_file_parse(&lesson->root, lesson->path, buffer_text(&text), text.length, err) <
		    0 ||
	    node_expect_version(&lesson->root, err) < 0 ||
	    check_shape(&lesson->root, &(struct shape){ .keys = lesson_keys, .check = check_whole },
			err) < 0)
		return -1;
	lesson->title = lesson_text(&lesson->root, "title");
	lesson->project = lesson_text(&lesson->root, "project");
	facts = lesson_get(lesson, "facts");
	lesson->matches = xcalloc(facts ? facts->count + 1 : 1, sizeof(size_t));
	return load_profile(lesson, dir, directory, err);
}
