#include "core/setup/registry_setup.h"

#include "core/sandbox/planner.h"
#include "core/secrets/scrub.h"
#include "core/setup/registry_project.h"
#include "core/setup/registry_untracked.h"
#include "core/setup/settings_scrub.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define VARIABLES "the environment"

/* Whether a profile decides what the jail has under this name. */
static bool is_chosen(const struct registry_finder *self, const char *name)
{
	policy_foreach(entry, self->tokens.policy, KEY_ENV_SET)
		if (text_equal(entry->name, name))
			return true;
	return gateway_keys_credential(&self->credentials, name);
}

/* A profile that hides the file, or mounts it by its own name, has the last word. */
static bool is_taken(const struct layout *layout, const struct policy *policy, const char *path)
{
	policy_foreach(entry, policy, KEY_ANY) {
		bool is_choice =
			!entry->is_default && (entry->key == KEY_HIDE || entry->key == KEY_READ ||
					       entry->key == KEY_SCRATCH || entry->key == KEY_KEEP);
		scoped_free char *chosen = is_choice ? policy_place(policy, entry->text) : NULL;

		if (chosen && (entry->key == KEY_HIDE || entry->key == KEY_KEEP
				       ? path_beneath(path, chosen) != NULL
				       : text_equal(path, chosen)))
			return true;
	}
	return path_beneath(path, layout->plan.places.workspace) ||
	       layout_find_settings(layout, path);
}

/*
 * Adds the host's paths at which a mount would show the file with its tokens: the file itself, as
 * in /etc or $CARGO_HOME, and the one that a symlink or a variable such as PIP_CONFIG_FILE leads
 * to.
 */
static void list_shown(const struct registry_finder *self, const char *path, struct strlist *out)
{
	const struct mount_plan *plan = &self->layout->plan;
	scoped_free char *source = config_host_path(self->tokens.policy, path);
	scoped_free char *directory = path_parent(path), *real = realpath(source, NULL);
	scoped_free char *real_directory = realpath(directory, NULL);

	if (real_directory && plan_shows(plan, directory))
		strlist_adopt(out, path_join(real_directory, path_base(path)));
	if (real && plan_shows(plan, real) && !path_beneath(real, plan->places.workspace) &&
	    !strlist_has(&self->layout->chosen, real))
		strlist_add_once(out, real);
}

/* Has the mounts show this text at each path, or nothing if it is NULL. */
static void override_all(struct mount_plan *plan, const struct strlist *paths, const char *text)
{
	for (size_t i = plan->overrides.count; i--;) {
		struct override *override = &plan->overrides.items[i];

		if (!strlist_has(paths, override->path))
			continue;
		schema_free(override_schema(), override);
		*override = plan->overrides.items[--plan->overrides.count];
	}
	for (size_t i = 0; i < paths->count; i++)
		plan_override(plan, paths->items[i], xstrdup_or_null(text));
}

static void leave_out_file(const struct registry_finder *self, const char *path, const char *why,
			   const char *step)
{
	scoped_free char *source = config_host_path(self->tokens.policy, path);
	scoped_free char *real = realpath(source, NULL);
	scoped_strlist shown = { 0 };

	list_shown(self, path, &shown);
	if (real && !path_beneath(real, self->layout->plan.places.workspace))
		strlist_add_once(&shown, real); /* A later grant could show it. */
	override_all(&self->layout->plan, &shown, NULL);
	CARRY(&self->layout->carried, CARRIED_LEFT_OUT, .what = path, .why = why, .step = step);
}

static void load_file(struct registry_finder *self, const struct key_entry *client,
		      const char *place)
{
	const struct policy *policy = self->tokens.policy;
	struct layout *layout = self->layout;
	scoped_free char *path = policy_place(policy, place);
	scoped_free char *source = path ? config_host_path(policy, path) : NULL;
	struct settings_file file = { 0 };
	scoped_buffer text = { 0 };
	struct stat status;
	struct error err;

	if (!path || stat(source, &status) < 0 || !S_ISREG(status.st_mode) ||
	    is_taken(layout, policy, path))
		return;
	/* A file that the system keeps from the user is of no use on the host either. */
	if (!path_beneath(path, policy->home) && access(source, R_OK) < 0)
		return;
	if (!settings_format_of(policy, path, &file.format)) {
		leave_out_file(self, path, "its format is not known",
			       "list it under mounts.formats in a profile");
		return;
	}
	if (file_read(AT_FDCWD, source, &text, REGISTRY_FILE_BYTES_MAX) < 0)
		error_errno(&err, "read %s", source);
	else if (settings_parse(&file, file.format, source, &text, &err) == 0) {
		*array_push(layout->settings, layout->settings_count) =
			(struct edited_settings){ xstrdup(path), client->text, file,
						  *place == '/' };
		return;
	}
	settings_file_free(&file);
	leave_out_file(self, path, err.message, "correct the file");
}

static void load_variables(struct registry_finder *self)
{
	for (char **each = environ; *each; each++) {
		scoped_free char *name = xstrndup(*each, strcspn(*each, "="));
		const char *value = *each + strlen(name);

		if (*value && value[1] && text_is_variable(name, "") && !is_chosen(self, name))
			settings_add(&self->variables, SETTINGS_VALUE, name, value + 1)->key =
				xasprintf("$%s", name);
	}
	known_values_add_environment(&self->secrets, environ);
}

struct token_search {
	const struct registry_finder *finder;
	bool is_found;
};

static void note_token(void *context, struct settings_node *node,
		       struct settings_node *parent UNUSED)
{
	struct token_search *search = context;
	struct capture ignored;

	search->is_found |=
		registry_find_encoding(search->finder, node->key, &ignored) != CLIENT_NAME ||
		(strstr(node->value, "://") && strchr(node->value, '@'));
}

/* The user's settings override the system's, so a mirror there must not attract the user's tokens.
 */
static bool counts(const struct registry_finder *self, struct edited_settings *settings)
{
	struct token_search search = { self, .is_found = !settings->is_system };

	if (!search.is_found)
		settings_visit(&settings->file.root, note_token, &search);
	return search.is_found;
}

static void visit_own(struct registry_finder *self, settings_visit_fn *visit)
{
	array_foreach(struct edited_settings, each, self->layout->settings,
		      self->layout->settings_count) {
		self->from = each->path;
		if (text_equal(each->client, self->client->entry->text) && counts(self, each))
			settings_visit(&each->file.root, visit, self);
	}
	self->from = VARIABLES;
	settings_visit(&self->variables, visit, self);
}

/* Takes the variables under registries.tokens that no client has. */
static void add_listed_variables(struct registry_finder *self)
{
	struct strlist no_fields[CLIENT_KEEPS + 1] = { 0 };

	self->from = VARIABLES;
	policy_foreach(entry, self->tokens.policy, KEY_REGISTRY_TOKENS) {
		struct settings_node *variable = registry_find_variable(self, entry->name);
		const struct key_entry own = { .text = entry->name, .fields = no_fields };
		struct registry_client client = { .entry = &own };

		self->client = &client;
		if (variable && !variable->is_safe && !variable->is_removed)
			registry_replace_token(self, variable, CLIENT_TOKENS,
					       &(struct capture){ .kind = CAPTURE_ID });
		self->client = NULL;
	}
}

static bool has_text(const char *path, const char *text)
{
	scoped_buffer content = { 0 };

	return file_read(AT_FDCWD, path, &content, REGISTRY_FILE_BYTES_MAX) == 0 &&
	       text_equal(buffer_text(&content), text);
}

static int replace_in_mounts(const struct registry_finder *self, struct error *err)
{
	struct layout *layout = self->layout;
	struct secret_scanner *scanner = NULL;

	array_foreach(struct edited_settings, edited, layout->settings, layout->settings_count) {
		scoped_strlist shown = { 0 };
		scoped_buffer text = { 0 };

		list_shown(self, edited->path, &shown);
		if (!shown.count)
			continue;
		if (!scanner && secrets_load_shipped(&scanner, err) < 0)
			return -1;
		settings_scrub(&edited->file, edited->path, scanner, &layout->carried);
		settings_write(&text, &edited->file);
		scrub_secrets(scanner, &text);
		/* An override would put all of /usr behind an overlay. */
		if (!edited->is_system || !has_text(edited->path, buffer_text(&text)))
			override_all(&layout->plan, &shown, buffer_text(&text));
	}
	secrets_free(scanner);
	return 0;
}

static void stand_in_free(void *stand_in)
{
	free(((struct stand_in *)stand_in)->text);
	free(stand_in);
}

static void finder_free(struct registry_finder *self)
{
	registry_tokens_free(&self->tokens);
	gateway_keys_free(&self->credentials);
	known_values_free(&self->secrets);
	settings_node_free(&self->variables);
	table_free(&self->stand_ins, stand_in_free);
}

int registry_setup(struct layout *layout, struct policy *policy, const char *cwd, struct error *err)
{
	scoped(finder_free) struct registry_finder self = {
		layout,
		{ policy, &layout->carried, .variables = json_object() },
		.credentials = policy_gateway_keys(policy)
	};
	scoped_free struct registry_client *clients = NULL;
	struct registry registry;
	size_t count = 0;

	load_variables(&self);
	policy_foreach(entry, policy, KEY_ANY)
		if ((entry->key == KEY_REGISTRY_URLS || entry->key == KEY_REGISTRY_TOKENS) &&
		    registry_parse(&registry, entry->text))
			registry_list_add(&self.tokens.named, &registry);
	policy_foreach(entry, policy, KEY_REGISTRY_CLIENTS) {
		array_push(clients, count)->entry = entry;
		for (size_t i = 0; i < entry->fields[CLIENT_FILES].count; i++)
			load_file(&self, entry, entry->fields[CLIENT_FILES].items[i]);
	}
	/* All URLs come first, because a netrc entry can belong to any client's registry. */
	for (size_t i = 0; i < 2 * count; i++) {
		self.client = &clients[i % count];
		visit_own(&self, i < count ? registry_edit_url : registry_edit_token);
	}
	add_listed_variables(&self);
	for (size_t i = 0; i < count; i++) {
		self.client = &clients[i];
		registry_project_visit(&self, cwd);
		free(clients[i].registries);
	}
	for (size_t i = 0; i < count; i++)
		registry_untracked_merge(&self, clients[i].entry);
	if (replace_in_mounts(&self, err) < 0)
		return -1;
	return registry_tokens_add_layer(&self.tokens, policy, err);
}
