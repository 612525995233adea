#include "core/workspace/ignore.h"

#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/path.h"
#include "core/policy/glob.h"

#define IGNORE_FILE_MAX (4 << 20)
#define OUTSIDE "/" /* Stands for the user's file and .git/info/exclude. */

struct patterns {
	struct path_pattern *items;
	size_t count;
};

static char yes, no;

static struct patterns *parse(const char *text)
{
	struct patterns *patterns = xcalloc(1, sizeof(*patterns));

	if (text_starts(text, "\xef\xbb\xbf"))
		text += 3;
	while (*text) {
		size_t length = strcspn(text, "\n");
		struct path_pattern pattern;

		if (path_pattern_parse(&pattern, text,
				       length - (length && text[length - 1] == '\r')))
			*array_push(patterns->items, patterns->count) = pattern;
		text += length + (text[length] == '\n');
	}
	return patterns;
}

static void free_patterns(void *context)
{
	struct patterns *patterns = context;

	for (size_t i = 0; i < patterns->count; i++)
		free(patterns->items[i].glob);
	free(patterns->items);
	free(patterns);
}

static int keep(const struct session *session, const char *folder, const char *text,
		struct error *err)
{
	scoped_json *line = json_object();

	field_set_text(line, "folder", folder);
	field_set_text(line, "text", text);
	return json_log_add(session->dir, IGNORE_LOG, line, err);
}

static void read_gitignore(struct buffer *text, int workspace, const char *folder)
{
	scoped_free char *path = path_join(folder, ".gitignore");
	scoped_fd int fd = file_open_regular(workspace, path);

	if (fd >= 0 && file_read_all(fd, text, IGNORE_FILE_MAX) < 0)
		buffer_truncate(text, 0);
}

int ignore_snapshot(const struct session *session, const struct git_facts *git, struct error *err)
{

	scoped_fd int workspace = open(session->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer outside = { 0 };
	scoped_buffer top = { 0 };

	file_read(workspace, git->ignore_file, &outside, IGNORE_FILE_MAX);
	buffer_add_byte(&outside, '\n');
	file_read(workspace, git->exclude_file, &outside, IGNORE_FILE_MAX);
	read_gitignore(&top, workspace, "");
	return keep(session, OUTSIDE, outside.data, err) < 0
		       ? -1
		       : keep(session, "", buffer_text(&top), err);
}

static int read_kept(void *context, const json_t *line, struct error *err)
{
	struct ignore *ignore = context;
	scoped_free char *folder = field_bytes(line, "folder");
	scoped_free char *text = field_bytes(line, "text");

	if (!folder || !text)
		return error_set(err, "it lacks a field");
	if (!table_has(&ignore->files, folder))
		table_put(&ignore->files, folder, parse(text));
	return 0;
}

int ignore_load(struct ignore *ignore, const struct session *session, int workspace,
		struct error *err)
{
	*ignore = (struct ignore){ .session = session, .workspace = workspace };
	return json_log_read(session->dir, IGNORE_LOG, NULL, read_kept, ignore, err);
}

static const struct patterns *patterns_of(struct ignore *ignore, const char *folder)
{
	struct patterns *patterns = table_get(&ignore->files, folder);
	scoped_buffer text = { 0 };
	struct error unused;

	if (patterns)
		return patterns;
	read_gitignore(&text, ignore->workspace, folder);
	/* If the disk is full, the next reader asks the host again. */
	keep(ignore->session, folder, buffer_text(&text), &unused);
	patterns = parse(buffer_text(&text));
	table_put(&ignore->files, folder, patterns);
	return patterns;
}

static const struct path_pattern *last_match(const struct patterns *patterns, const char *path,
					     bool is_dir)
{
	for (size_t i = patterns->count; i--;)
		if (path_pattern_matches(&patterns->items[i], path, is_dir))
			return &patterns->items[i];
	return NULL;
}

/* The nearest file that has a match decides. */
static bool names(struct ignore *ignore, const char *path, bool is_dir)
{
	scoped_free char *folder = xstrdup(path);
	const struct path_pattern *match = NULL;

	while (!match && *folder) {
		char *slash = strrchr(folder, '/');

		*(slash ? slash : folder) = '\0';
		match = last_match(patterns_of(ignore, folder), path_beneath(path, folder), is_dir);
	}
	if (!match)
		match = last_match(patterns_of(ignore, OUTSIDE), path, is_dir);
	return match && !match->negated;
}

bool ignore_matches(struct ignore *ignore, const char *path)
{
	scoped_free char *folder = xstrdup(path);

	for (char *slash = folder; (slash = strchr(slash, '/')); *slash++ = '/') {
		void *known;

		*slash = '\0';
		known = table_get(&ignore->folders, folder);
		if (!known)
			table_put(&ignore->folders, folder,
				  known = names(ignore, folder, true) ? &yes : &no);
		if (known == &yes)
			return true;
	}
	return names(ignore, path, false);
}

void ignore_free(struct ignore *ignore)
{
	table_free(&ignore->files, free_patterns);
	table_free(&ignore->folders, NULL);
}
