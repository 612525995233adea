#include "core/setup/registry_project.h"

#include "core/util/file.h"
#include "core/util/path.h"

#define PROJECT_VARIABLES_MAX 32

static bool sounds_secret(const char *name)
{
	static const char *const words[] = {
		"auth", "token", "pass", "secret", "key", "_pat", NULL
	};

	return text_has_any(name, words);
}

/* A variable such as NPM_TOKEN is by convention for the user's default registry. */
static const struct stand_in *take_conventional(struct registry_finder *self,
						struct settings_node *node,
						enum client_field encoding,
						const struct settings_node *variable,
						const struct registry *wanted)
{
	scoped_registry_list own = { 0 };

	if (!strlist_has(&self->client->entry->fields[CLIENT_VARIABLES], variable->name))
		return NULL;
	client_find_registries(self->client, &self->tokens, &(struct capture){ .kind = CAPTURE_ID },
			       &own);
	for (size_t i = 0; i < own.count; i++)
		if (registry_contains(&own.items[i], wanted))
			return registry_make_stand_in(self, node, encoding, variable->value, &own);
	return NULL;
}

/* A repository's file chooses no host. It can only use a token that the user has tied to one. */
static void on_project_token(void *context, struct settings_node *node,
			     struct settings_node *parent UNUSED)
{
	struct registry_finder *self = context;
	scoped_free char *name = client_reference(self->client, node->value), *url = NULL,
			 *step = NULL;
	const struct settings_node *variable = registry_find_variable(self, name);
	scoped_registry_list wanted = { 0 };
	enum client_field encoding = CLIENT_NAME;
	const struct stand_in *stand_in;
	struct capture capture;

	if (!variable || !sounds_secret(node->key) ||
	    config_is_passed(&self->layout->config, name) ||
	    ++self->project_variables > PROJECT_VARIABLES_MAX)
		return;
	/* Its key is not expanded, or the repository could copy a secret into a notice. */
	if (!strstr(node->key, "${") &&
	    (encoding = registry_find_encoding(self, node->key, &capture)) != CLIENT_NAME)
		client_find_registries(self->client, &self->tokens, &capture, &wanted);
	stand_in = table_get(&self->stand_ins, variable->value);
	if (!stand_in && wanted.count)
		stand_in = take_conventional(self, node, encoding, variable, &wanted.items[0]);
	if (stand_in &&
	    (!wanted.count ||
	     registry_tokens_cover(&self->tokens, stand_in->placeholder, &wanted.items[0]))) {
		field_set_text(self->tokens.variables, name, stand_in->text);
		return;
	}
	/* Yarn refuses to start if the variable is not set. */
	if (sounds_secret(name) && !json_object_get(self->tokens.variables, name))
		field_set_text(self->tokens.variables, name, "");
	url = wanted.count ? registry_url(&wanted.items[0]) : xstrdup("URL");
	step = xasprintf("if you trust it, put registries: {tokens: {%s: ['%s']}} in a profile",
			 name, url);
	CARRY(self->tokens.carried, CARRIED_LEFT_OUT, .what = name, .from = self->from,
	      .why = "a repository cannot choose the host that gets your token", .step = step);
}

static void visit_project_file(struct registry_finder *self, int workspace, const char *path)
{
	scoped_settings_file file = { 0 };
	scoped_free char *whole = path_join(self->layout->plan.places.workspace, path);
	scoped_buffer text = { 0 };
	enum settings_format format;
	struct error ignored; /* The jail has the file as it is, so its program will complain. */

	self->from = path;
	if (file_read_regular(workspace, path, &text, REGISTRY_FILE_BYTES_MAX) == 0 &&
	    settings_format_of(self->tokens.policy, whole, &format) &&
	    settings_parse(&file, format, path, &text, &ignored) == 0)
		settings_visit(&file.root, on_project_token, self);
	self->from = NULL;
}

void registry_project_visit(struct registry_finder *self, const char *cwd)
{
	const char *workspace = self->layout->plan.places.workspace;
	const struct strlist *names = &self->client->entry->fields[CLIENT_PROJECT_FILES];
	scoped_fd int dir = names->count ? open(workspace, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_free char *directory = xstrdup(path_beneath(cwd ?: workspace, workspace) ?: "");

	for (bool is_top = dir < 0; !is_top;) {
		is_top = !*directory;
		for (size_t i = 0; i < names->count; i++) {
			scoped_free char *path = path_join(directory, names->items[i]);

			visit_project_file(self, dir, path);
		}
		*(strrchr(directory, '/') ?: directory) = '\0';
	}
}
