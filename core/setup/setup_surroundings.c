#include "core/setup/setup_surroundings.h"

#include "core/policy/glob.h"
#include "core/util/encoding.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define DEPTH_MAX 8
#define FILES_MAX 5000
#define CONTENT_BYTES_MAX (1 << 20) /* A larger file counts by its size and time. */
#define TERMINAL_VARIABLES                                                                         \
	"TERM TERM_* COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR* LC_TERMINAL* TMUX* "   \
	"*_TTY"

struct settings_walk {
	struct hasher *hasher;
	const struct policy *policy;
	const struct layout *layout;
	struct strlist
		placeholders; /* Those of the registries' tokens, which each run makes anew. */
	size_t files;
};

static bool encodes_placeholder(const struct settings_walk *self, const char *word, size_t length)
{
	scoped_buffer plain = { 0 };

	decode_base64(&plain, word, length);
	for (size_t i = 0; i < self->placeholders.count; i++)
		if (strstr(buffer_text(&plain), self->placeholders.items[i]))
			return true;
	return false;
}

/* Adds the text without its placeholders, whether they are plain or in base64. */
static void hash_text(const struct settings_walk *self, const char *text)
{
	scoped_free char *rest = xstrdup(text);
	scoped_buffer kept = { 0 };

	for (size_t i = 0; i < self->placeholders.count; i++)
		text_replace(&rest, self->placeholders.items[i], "*");
	for (const char *at = rest; *at;) {
		const size_t length = strspn(at, BASE64_DIGITS) ?: 1;

		if (!encodes_placeholder(self, at, length))
			buffer_add(&kept, at, length);
		at += length;
	}
	hasher_add_text(self->hasher, buffer_text(&kept));
}

/* Version managers select a tool by its path, and some give each shell its own symlink to it. */
static void hash_value(const struct settings_walk *self, const char *value, bool is_search_path)
{
	scoped_strlist parts = { 0 };

	if (*value != '/' && !is_search_path) {
		hash_text(self, value);
		return;
	}
	strlist_split(&parts, value, ":");
	for (size_t i = 0; i < parts.count; i++) {
		const char *part = parts.items[i];
		scoped_free char *real = *part == '/' ? realpath(part, NULL) : NULL;

		hash_text(self, real ?: part);
	}
}

static void hash_variables(const struct settings_walk *self)
{
	scoped_strlist variables = { 0 }, names = { 0 }, terminal = { 0 };
	scoped_table values = { 0 };

	strlist_split(&terminal, TERMINAL_VARIABLES, " ");
	policy_environment(self->policy, environ, &variables);
	for (size_t i = 0; i < variables.count; i++) {
		char *name = variables.items[i], *value = strchr(name, '=');

		if (!value)
			continue;
		*value++ = '\0';
		if (!globs_match(&terminal, name) && !table_put(&values, name, value))
			strlist_add(&names, name);
	}
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		hasher_add_text(self->hasher, names.items[i]);
		hash_value(self, table_get(&values, names.items[i]),
			   text_equal(names.items[i], "PATH"));
	}
}

static void hash_source(struct settings_walk *self, const char *source, int depth)
{
	scoped_fd int fd = open(source, O_PATH | O_CLOEXEC);
	scoped_buffer content = { 0 };
	scoped_strlist names = { 0 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || depth > DEPTH_MAX || ++self->files > FILES_MAX ||
	    text_equal(path_base(source), ".git"))
		return;
	hasher_add_text(self->hasher, source);
	if (S_ISDIR(status.st_mode))
		file_list(fd, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *child = path_join(source, names.items[i]);

		hash_source(self, child, depth + 1);
	}
	if (!S_ISREG(status.st_mode))
		return;
	hasher_add(self->hasher, &status.st_size, sizeof(status.st_size));
	if (status.st_size <= CONTENT_BYTES_MAX &&
	    file_read(AT_FDCWD, FD_PATH(fd), &content, CONTENT_BYTES_MAX) == 0)
		hasher_add(self->hasher, buffer_text(&content), content.length);
	else
		hasher_add(self->hasher, &status.st_mtim, sizeof(status.st_mtim));
}

static void hash_place(struct settings_walk *self, const char *place)
{
	scoped_free char *path = policy_place(self->policy, place);
	scoped_free char *source = NULL;

	if (!path || layout_find_settings(self->layout, path))
		return;
	source = config_host_path(self->policy, path);
	hash_source(self, source, 0);
}

void setup_surroundings_hash(struct hasher *hasher, const struct policy *policy,
			     const struct layout *layout)
{
	struct settings_walk walk = { hasher, policy, layout, .files = 0 };

	array_foreach(const struct profile, layer, policy->layers, policy->count)
		for (size_t i = 0; i < layer->gateway.credential_count; i++)
			if (layer->gateway.credentials[i].placeholder &&
			    *layer->gateway.credentials[i].placeholder)
				strlist_add(&walk.placeholders,
					    layer->gateway.credentials[i].placeholder);
	hash_variables(&walk);
	/* These have placeholders in place of their tokens, so a new token changes nothing. */
	for (size_t i = 0; i < layout->settings_count; i++) {
		scoped_buffer text = { 0 };

		settings_write(&text, &layout->settings[i].file);
		hasher_add_text(hasher, layout->settings[i].path);
		hash_text(&walk, buffer_text(&text));
	}
	hash_place(&walk, "~/.gitconfig");
	hash_place(&walk, "~/.config/git/config");
	for (size_t i = 0; i < policy->count; i++) {
		const struct policy layer = { policy->home, &policy->layers[i], .count = 1 };

		/* An assistant's own files change often, and no installer reads them. */
		if (policy_last(&layer, KEY_PROGRAMS))
			continue;
		policy_foreach(entry, &layer, KEY_ANY)
			if (entry->key == KEY_SCRUB || entry->key == KEY_COPY)
				hash_place(&walk, entry->text);
	}
	strlist_free(&walk.placeholders);
}
