#include "core/review/flags.h"

#include <ctype.h>

#include "core/policy/glob.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "core/util/utf8.h"
#include "core/util/yaml.h"
#include "core/workspace/secret_sources.h"
#include "core/workspace/text_diff.h"

#define PATH_RULES "rules/paths.yaml"

const struct flag_text flag_texts[] = {
	{ "secret", "it adds what looks like a credential" },
	{ "escaping-link", "the link leads out of the workspace, or into .git" },
	{ "runs-by-itself", "CI, an editor, a shell or an assistant runs this file automatically" },
	{ "host-changed", "it undoes an edit of yours" },
	{ "conflict", "it cannot be merged with what the workspace holds now" },
	{ "invisible", "it adds invisible, control or bidirectional characters" },
	{ "dependencies", "it decides what gets downloaded and run" },
	{ "build-script", "it runs when you build or test" },
	{ "executable", "it becomes executable" },
	{ "binary", "it is binary or over 16 MiB, and cannot be read here" },
	{ "markers", "it adds the conflict markers that a sync left" },
	{ "after-rejection", "it has a copy of a line that you rejected" },
	{ 0 },
};

struct path_rule {
	struct path_pattern pattern;
	unsigned int flag;
};

static int read_path_rules(struct flagger *flagger, struct error *err)
{
	static const char *const keys[] = {
		"version", "runs-by-itself", "dependencies", "build-script", NULL,
	};
	scoped_free char *shipped = directory_shipped("profiles", err);
	scoped_free char *file = shipped ? path_join(shipped, PATH_RULES) : NULL;
	scoped_yaml_file root = { 0 };

	if (!file || yaml_file_load(&root, file, err) < 0 || node_expect_keys(&root, keys, err) < 0)
		return -1;
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		const struct node *list = node_get(&root, flag_texts[bit].name);

		if (list && node_expect_scalars(list, err) < 0)
			return -1;
		for (size_t i = 0; list && i < list->count; i++) {
			struct path_rule rule = { .flag = 1U << bit };

			if (path_pattern_parse(&rule.pattern, list->items[i].text,
					       strlen(list->items[i].text)))
				*array_push(flagger->rules, flagger->count) = rule;
		}
	}
	return 0;
}

void flagger_free(struct flagger *flagger)
{
	for (size_t i = 0; i < flagger->count; i++)
		free(flagger->rules[i].pattern.glob);
	free(flagger->rules);
	redactor_free(flagger->secrets);
	*flagger = (struct flagger){ 0 };
}

/* A symlink may replace a directory that a rule names, or the parent of one, such as .github. */
static unsigned int flags_of_path(const struct flagger *flagger, const char *given, bool is_link)
{
	scoped_free char *path = is_link ? path_join(given, "workflows/x") : xstrdup(given);
	unsigned int flags = 0;

	for (char *at = path; *at; at++)
		*at = (char)(isascii(*at) ? tolower(*at) : *at);
	for (bool is_dir = false; *path; is_dir = true) {
		char *slash = strrchr(path, '/');

		array_foreach(const struct path_rule, rule, flagger->rules, flagger->count)
			if ((!is_dir || rule->flag == FLAG_RUNS_BY_ITSELF) &&
			    path_pattern_matches(&rule->pattern, path, is_dir))
				flags |= rule->flag;
		*(slash ? slash : path) = '\0';
	}
	return flags;
}

/* A ".." after a name counts as an escape, because that name could be another symlink. */
bool link_escapes(const char *path, const char *target)
{
	size_t depth = 0;

	if (*target == '/' || path_has_component(target, ".git"))
		return true;
	for (; (path = strchr(path, '/')); path++)
		depth++;
	while (*(target += strspn(target, "/"))) {
		size_t length = strcspn(target, "/");

		if (length == 2 && text_starts(target, "..")) {
			if (depth-- == 0)
				return true;
		} else if (length != 1 || *target != '.') {
			depth = 0;
		}
		target += length;
	}
	return false;
}

static bool has_invisible(const char *text, size_t length, bool starts_file)
{
	uint32_t previous = 0;

	for (size_t at = 0, size; at < length; at += size) {
		uint32_t c = (unsigned char)text[at];
		bool ordinary;

		size = c < 0x80 ? 1 : utf8_decode(text + at, length - at, &c);
		/*
		 * Allowed are white space, bytes of other encodings, a byte order mark, and emoji
		 * joiners.
		 */
		ordinary = (c >= ' ' && c < 0x7f) || c == '\t' || c == '\n' || c == '\f' ||
			   c == UTF8_INVALID ||
			   (c == '\r' && at + 1 < length && text[at + 1] == '\n') ||
			   (c == 0xfeff && starts_file && !at) ||
			   (previous >= 0x2190 && previous != c && (c == 0xfe0f || c == 0x200d));
		if (!ordinary && escape_is_needed(c))
			return true;
		previous = c;
	}
	return false;
}

static void check_added_lines(struct flagger *flagger, struct change *change)
{
	const struct text *new = &change->new.text;

	for (size_t i = 0; i < change->edits.count; i++) {
		const struct edit *edit = &change->edits.items[i];
		size_t length, line = edit->new_start;
		const char *lines = text_lines(new, edit->new_start, edit->new_count, &length);
		struct secret found;

		if (has_invisible(lines, length, !edit->new_start))
			change->flags |= FLAG_INVISIBLE;
		if (!change->secret &&
		    memmem(lines, length, SECRET_REDACTED, strlen(SECRET_REDACTED)))
			change->secret = xstrdup("the mark of a redaction");
		if (change->secret || !redact_find_any(flagger->secrets, lines, length, &found))
			continue;
		while (new->starts[line + 1] <= new->starts[edit->new_start] + found.offset)
			line++;
		change->secret = xasprintf("%s on line %zu", found.name, line + 1);
	}
}

/* Dropping the zero bytes turns UTF-16 into something that the rules can read. */
static int check_whole(struct flagger *flagger, struct change *change,
		       const struct overlay *overlay, struct error *err)
{
	struct side side = change->new;
	size_t limit = (size_t)MIN(side.state.size, TEXT_SIZE_MAX), kept = 0;
	scoped_free char *data = xcalloc(MAX(limit, side.text.bytes.length) + 1, 1);
	ssize_t length = (ssize_t)side.text.bytes.length;
	scoped_fd int fd = -1;
	struct secret found;

	if (length || !limit)
		memcpy(data, buffer_text(&side.text.bytes), (size_t)length);
	else if (side_open(&side, &fd, overlay, change->path, err) < 0)
		return -1;
	else if ((length = pread(fd, data, limit, 0)) < 0)
		return error_errno(err, "read %s", change->path);
	for (ssize_t i = 0; i < length; i++)
		if (data[i])
			data[kept++] = data[i];
	if (redact_find_any(flagger->secrets, data, kept, &found))
		change->secret = xstrdup(found.name);
	else if (memmem(data, kept, SECRET_REDACTED, strlen(SECRET_REDACTED)))
		change->secret = xstrdup("the mark of a redaction");
	return 0;
}

static bool has_markers(const struct buffer *bytes)
{
	return memmem(buffer_text(bytes), bytes->length, TEXT_MARKER, strlen(TEXT_MARKER)) != NULL;
}

int flagger_check(struct flagger *flagger, struct change *change, const struct overlay *overlay,
		  struct error *err)
{
	const struct file_state *old = &change->old.state, *new = &change->new.state;
	const char *path, *from;

	/* The rules are for paths within a directory, whether it is the workspace or a part. */
	part_locate(overlay->session, change->path, &path);
	part_locate(overlay->session, change_old_path(change), &from);
	if (!flagger->secrets &&
	    (secret_sources_new_redactor(&flagger->secrets, overlay->session, err) < 0 ||
	     read_path_rules(flagger, err) < 0)) {
		flagger_free(flagger);
		return -1;
	}
	change->flags = flags_of_path(flagger, path, new->kind == KIND_SYMLINK);
	if (change->from)
		change->flags |= flags_of_path(flagger, from, false);
	if (strpbrk(change->path, "\t\n\f") ||
	    has_invisible(change->path, strlen(change->path), false))
		change->flags |= FLAG_INVISIBLE;
	if (new->kind == KIND_SYMLINK && link_escapes(path, buffer_text(&change->new.text.bytes)))
		change->flags |= FLAG_ESCAPING_LINK;
	if (new->kind == KIND_EXECUTABLE && old->kind != KIND_EXECUTABLE)
		change->flags |= FLAG_EXECUTABLE;
	if (has_markers(&change->new.text.bytes) && !has_markers(&change->old.text.bytes))
		change->flags |= FLAG_MARKERS;
	check_added_lines(flagger, change);
	if (change->whole && !text_equal(old->digest.hex, new->digest.hex) &&
	    check_whole(flagger, change, overlay, err) < 0)
		return -1;
	change->flags |= (change->secret ? FLAG_SECRET : 0) | (change->binary ? FLAG_BINARY : 0) |
			 (change->base.host_changed ? FLAG_HOST_CHANGED : 0);
	return 0;
}

json_t *flags_to_json(unsigned int flags)
{
	json_t *names = json_array();

	for (unsigned int bit = 0; flag_texts[bit].name; bit++)
		if (flags & 1U << bit)
			json_array_append_new(names, json_string(flag_texts[bit].name));
	return names;
}

void flags_add_names(struct buffer *out, unsigned int flags)
{
	for (unsigned int bit = 0; flags; bit++, flags >>= 1)
		if (flags & 1)
			buffer_printf(out, "%s%s", flag_texts[bit].name, flags > 1 ? ", " : "");
}
