#include "core/setup/company_cas.h"

#include "core/net/ca_bundle.h"
#include "core/util/path.h"

#define FEW_CERTIFICATES 16

struct ca_finder {
	const struct policy *policy;
	struct carried *carried;
	struct strlist settings; /* The globs of network.ca_settings. */
	struct table paths;	 /* Those that have been read, and had a certificate. */
	struct strlist found;
	const char *from;
};

static void record(const struct ca_finder *self, const char *what)
{
	CARRY(self->carried, CARRIED_CHANGED, .what = what, .from = self->from,
	      .why = "is trusted by the gateway and in the jail");
}

static bool add_path(struct ca_finder *self, const char *what, const char *path)
{
	scoped_free char *why = NULL;
	size_t before = self->found.count;

	if (table_has(&self->paths, path) ||
	    (ca_bundle_list_path(&self->found, path) == 0 && self->found.count > before)) {
		table_put(&self->paths, path, self);
		record(self, what);
		return true;
	}
	why = xasprintf("%s %s", path,
			access(path, R_OK) < 0 ? "cannot be read" : "has no certificate as PEM");
	CARRY(self->carried, CARRIED_LEFT_OUT, .what = what, .from = self->from, .why = why,
	      .step = "correct it");
	return false;
}

static void add_listed(struct ca_finder *self, const struct key_entry *entry)
{
	scoped_free char *path = policy_place(self->policy, entry->text);
	const char *name =
		*entry->text == '$' && !strchr(entry->text, '/') ? entry->text + 1 : NULL;

	if (path && (name || access(path, F_OK) == 0))
		add_path(self, name ?: path, path);
	else if (name && *(getenv(name) ?: ""))
		CARRY(self->carried, CARRIED_LEFT_OUT, .what = name, .why = "its path is relative",
		      .step = "make it absolute");
}

/* The value is a path or, as in npm's `ca`, the certificate. Returns true for a path that is used.
 */
static bool add_value(struct ca_finder *self, const char *key, const char *value)
{
	size_t before = self->found.count;
	scoped_free char *text = NULL;

	if (*value == '/' || text_starts(value, "~/")) {
		text = policy_place(self->policy, value);
		return add_path(self, key, text);
	}
	text = xstrdup(value);
	text_replace(&text, "\\n", "\n");
	ca_bundle_list_text(&self->found, text);
	if (self->found.count > before)
		record(self, key);
	else if (strpbrk(value,
			 "./")) /* Others are switches, such as conda's `ssl_verify: true`. */
		CARRY(self->carried, CARRIED_LEFT_OUT, .what = key, .from = self->from,
		      .why = "it is not an absolute path",
		      .step = "list the file under network.ca_files in a profile");
	return false;
}

static void visit_setting(void *context, struct settings_node *node,
			  struct settings_node *parent UNUSED)
{
	struct ca_finder *self = context;

	if (globs_match(&self->settings, node->key) && add_value(self, node->key, node->value))
		settings_set(node, CA_BUNDLE_PATH);
}

/* A repository's config may have come in an archive, so it does not choose whom to trust. */
static void add_git_settings(struct ca_finder *self, const struct git_settings *settings)
{
	struct git_setting setting;

	for (size_t at = 0; git_settings_next(settings, &at, &setting);) {
		scoped_free char *name = NULL;

		if (!globs_match(&self->settings, setting.key))
			continue;
		name = git_setting_name(&setting);
		self->from = git_setting_file(&setting);
		if (git_setting_is_of_repository(&setting))
			CARRY(self->carried, CARRIED_LEFT_OUT, .what = name, .from = self->from,
			      .why = "a repository cannot add a certificate authority",
			      .step = "list the file under network.ca_files in a profile");
		else
			add_value(self, name, setting.value);
	}
}

/* Variables often name copies of the system's whole bundle. A few repeated ones do no harm. */
static char *join_new(const struct strlist *found)
{
	scoped_buffer usual = { 0 }, pem = { 0 };
	scoped_strlist known = { 0 };
	scoped_table seen = { 0 };
	struct error ignored; /* The supervisor reads them too, and reports it. */

	if (found->count > FEW_CERTIFICATES)
		ca_bundle_read(&usual, &ignored);
	ca_bundle_list_text(&known, buffer_text(&usual));
	for (size_t i = 0; i < known.count; i++)
		table_put(&seen, known.items[i], &seen);
	for (size_t i = 0; i < found->count; i++)
		if (!table_put(&seen, found->items[i], &seen))
			buffer_add_text(&pem, found->items[i]);
	return xstrdup(buffer_text(&pem));
}

char *company_cas_collect(struct layout *layout, const struct policy *policy,
			  const struct git_settings *git_settings)
{
	struct ca_finder self = { policy, .carried = &layout->carried };
	char *pem;

	policy_texts(policy, KEY_CA_SETTINGS, &self.settings);
	policy_foreach(entry, policy, KEY_CA_FILES)
		add_listed(&self, entry);
	array_foreach(struct edited_settings, each, layout->settings, layout->settings_count) {
		self.from = each->path;
		settings_visit(&each->file.root, visit_setting, &self);
	}
	add_git_settings(&self, git_settings);
	pem = join_new(&self.found);
	strlist_free(&self.settings);
	strlist_free(&self.found);
	table_free(&self.paths, NULL);
	return pem;
}
