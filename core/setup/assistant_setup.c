#include "core/setup/assistant_setup.h"

#include "core/git/repo.h"
#include "core/sandbox/planner.h"
#include "core/setup/assistant_excerpts.h"
#include "core/setup/assistant_imports.h"
#include "core/setup/assistant_servers.h"
#include "core/setup/provider_routes.h"
#include "core/setup/search_paths.h"
#include "core/util/path.h"

/*
 * A settings file in the workspace reaches the jail unchanged, so a key in it is refused. There are
 * two exceptions: a files.hide entry covers the file, or git tracks it and so shows it anyway.
 */
static int check_key_in_workspace(const struct config *config, const struct config_file *file,
				  struct error *err)
{
	const char *path = path_beneath(file->name, config->workspace);
	scoped_repo repo = repo_on_host(config->workspace, "");

	policy_foreach(entry, config->policy, KEY_FILES_HIDE)
		if (rule_matches_path(entry->rule, path, false, config->policy->home))
			return 0;
	if (repo_ask(&repo, GIT("ls-files", "--error-unmatch", "--", path), NULL, err) > 0)
		return 0;
	return error_set(err,
			 "%s has a key that the jail could read; move it to your own settings or a "
			 "variable, or let it in with files: {hide: ['!/%s']} in a profile",
			 file->name, path);
}

static int check_files(const struct layout *layout, struct error *err)
{
	for (size_t i = 0; i < layout->config.count; i++) {
		const struct config_file *file = &layout->config.files[i];

		if (file->origin == CONFIG_PROJECT && file->shows_key &&
		    check_key_in_workspace(&layout->config, file, err) < 0)
			return -1;
		/* Without this file, the assistant would silently use its default provider. */
		if (file->origin == CONFIG_USER && file->format != FORMAT_DOTENV &&
		    !plan_step_at(&layout->plan, file->name))
			return error_set(
				err,
				"the assistant's settings in %s cannot be copied into the jail; "
				"move them to your home directory, or list them under mounts.read",
				file->name);
	}
	return 0;
}

static int push_layer(struct policy *policy, const json_t *json, struct error *err)
{
	struct profile *layer = array_push(policy->layers, policy->count);
	scoped_free char *text = json_dumps(json, 0);
	scoped_buffer source = { 0 };

	buffer_add_text(&source, text);
	layer->name = xstrdup(ASSISTANT_LAYER);
	return profile_parse(layer, ASSISTANT_LAYER, &source, err);
}

/*
 * The servers' hosts get a layer of their own. They must not count as the assistant's, because the
 * broker would then miss the logins to them.
 */
static int carry_extras(struct layout *layout, struct policy *policy,
			struct gateway_keys *credentials, struct error *err)
{
	struct script_finder finder = { &layout->config, &layout->plan, .copies = &layout->copies };
	scoped_json *servers = json_object();

	excerpts_load(&layout->config);
	imports_carry(layout);
	servers_carry(&layout->config, &finder, servers, credentials);
	scripts_grant(&finder);
	search_paths_grant(layout);
	table_free(&finder.seen, NULL);
	plan_finish(&layout->plan);
	return json_object_size(servers) ? push_layer(policy, servers, err) : 0;
}

/* The layer repeats assistant.programs, so that its hosts count as the assistant's own. */
static int add_layer(struct policy *policy, json_t *json, const struct gateway_keys *credentials,
		     struct error *err)
{
	scoped_strlist programs = { 0 };

	if (!json_object_size(json) && !credentials->credential_count &&
	    !credentials->cleartext.count)
		return 0;
	policy_texts(policy, KEY_PROGRAMS, &programs);
	field_set_list(field_child(json, "assistant", json_object), "programs", &programs);
	if (push_layer(policy, json, err) < 0)
		return -1;
	gateway_keys_merge(&policy->layers[policy->count - 1].gateway, credentials);
	return 0;
}

int assistant_setup(struct layout *layout, struct policy *policy, const char *cwd,
		    const struct strlist *argv, struct error *err)
{
	const char *workspace = layout->plan.places.workspace;
	struct config *config = &layout->config;
	scoped(gateway_keys_free) struct gateway_keys credentials = { 0 };
	scoped_json *json = json_object();
	scoped_strlist arguments = { 0 };

	*config = (struct config){
		policy,	      &layout->plan,
		workspace,    cwd && path_beneath(cwd, workspace) ? cwd : workspace,
		.argv = argv, .carried = &layout->carried
	};
	if (config_load(config, err) < 0 || providers_route(config, json, &credentials, err) < 0 ||
	    carry_extras(layout, policy, &credentials, err) < 0 || check_files(layout, err) < 0)
		return -1;
	config_adjust(config, &arguments);
	if (arguments.count)
		field_set_list(field_child(json, "assistant", json_object), "arguments",
			       &arguments);
	return add_layer(policy, json, &credentials, err);
}
