#include "core/setup/registry_untracked.h"

#include "core/git/repo.h"
#include "core/sandbox/planner.h"
#include "core/util/file.h"
#include "core/util/path.h"

static bool is_hidden(const struct policy *policy, const char *name)
{
	bool hides = false;

	policy_foreach(entry, policy, KEY_FILES_HIDE)
		if (rule_matches_path(entry->rule, name, false, policy->home))
			hides = !entry->rule->path.negated;
	return hides;
}

/* A variable stays a reference, which gets a value only as in a tracked file. */
static void edit(struct registry_finder *self, struct settings_node *root, const char *step)
{
	scoped_strlist authorities = { 0 };

	policy_texts(self->tokens.policy, KEY_CA_SETTINGS, &authorities);
	for (int pass = 0; pass < 2; pass++)
		settings_foreach(node, root) {
			scoped_free char *reference =
				client_reference(self->client, node->value ?: "");

			if (globs_match(&authorities, node->key)) {
				node->is_removed = true;
				CARRY(self->tokens.carried, CARRIED_LEFT_OUT, .what = node->key,
				      .from = self->from,
				      .why = "a file in the workspace cannot add an authority",
				      .step = step);
			} else if (!node->value || strstr(node->key, "${") ||
				   strstr(node->value, "${")) {
				node->is_safe =
					reference && node->value && !strchr(node->value, '-');
			} else if (pass) {
				registry_edit_token(self, node, root);
			} else {
				registry_edit_url(self, node, root);
			}
		}
}

/* The project's settings override the user's, as they do on the host. */
static void move_settings(struct settings_node *to, struct settings_node *from)
{
	scoped_table names = { 0 };

	settings_foreach(node, from)
		table_put(&names, node->key, node);
	settings_foreach(node, to)
		node->is_removed = table_has(&names, node->key);
	settings_foreach(node, from) {
		*array_push(to->items, to->count) = *node;
		*node = (struct settings_node){ 0 };
	}
}

static void merge_file(struct registry_finder *self, const char *name)
{
	const struct policy *policy = self->tokens.policy;
	struct layout *layout = self->layout;
	const char *workspace = layout->plan.places.workspace;
	scoped_free char *source = path_join(workspace, name),
			 *path = path_join(policy->home, name);
	scoped_free char *own = NULL, *step = NULL;
	scoped_repo repo = { 0 };
	scoped_settings_file file = { 0 };
	scoped_buffer text = { 0 };
	const char *why = NULL;
	struct stat status;
	struct error err;
	int tracked;

	if (stat(source, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    !is_hidden(policy, name))
		return;
	repo = repo_on_host(workspace, "");
	tracked = repo_ask(&repo, GIT("ls-files", "--error-unmatch", "--", name), NULL, &err);
	if (tracked > 0)
		return;
	own = config_host_path(policy, path);
	step = xasprintf("move it into %s", own);
	if (tracked < 0)
		why = "without git, it cannot be told from a file that came with the project";
	else if (!settings_format_of(policy, source, &file.format) ||
		 file.format != SETTINGS_NPMRC || plan_shows(&layout->plan, path) ||
		 path_beneath(path, workspace) ||
		 (!layout_find_settings(layout, path) && access(own, F_OK) == 0))
		why = "it is hidden, and cannot be merged with your own settings";
	else if ((file_read(AT_FDCWD, source, &text, REGISTRY_FILE_BYTES_MAX) < 0 &&
		  error_errno(&err, "read %s", source) < 0) ||
		 settings_parse(&file, file.format, source, &text, &err) < 0)
		why = err.message;
	if (why) {
		CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = source, .why = why, .step = step);
		return;
	}
	self->from = source;
	edit(self, &file.root, step);
	self->from = NULL;
	if (!layout_find_settings(layout, path)) {
		*array_push(layout->settings, layout->settings_count) =
			(struct edited_settings){ xstrdup(path), self->client->entry->text,
						  .file.format = file.format };
		free(table_put(&layout->sources, path, xstrdup(source)));
	}
	move_settings(&layout_find_settings(layout, path)->root, &file.root);
	CARRY(&layout->carried, CARRIED_CHANGED, .what = source,
	      .why = "is merged into the file in the jail's home directory");
}

void registry_untracked_merge(struct registry_finder *self, const struct key_entry *client)
{
	const struct strlist *names = &client->fields[CLIENT_PROJECT_FILES];
	struct registry_client own = { .entry = client };

	self->client = &own;
	for (size_t i = 0; i < names->count; i++)
		merge_file(self, names->items[i]);
	self->client = NULL;
	free(own.registries);
}

void registry_untracked_report(struct carried *carried, const struct policy *policy,
			       const struct strlist *hidden)
{
	policy_foreach(client, policy, KEY_REGISTRY_CLIENTS)
		for (size_t i = 0; i < hidden->count; i++) {
			const char *path = hidden->items[i];
			scoped_free char *step = NULL;

			if (!strchr(path, '/') ||
			    !strlist_has(&client->fields[CLIENT_PROJECT_FILES], path_base(path)))
				continue;
			step = xasprintf("copy its settings into ~/%s", path_base(path));
			CARRY(carried, CARRIED_LEFT_OUT, .what = path,
			      .why = "it is hidden, and not at the top of the workspace",
			      .step = step);
		}
}
