#include "core/policy/layers.h"
#include "core/policy/lint.h"
#include "core/policy/remembered.h"
#include "core/secrets/redact.h"
#include "core/setup/assistant_setup.h"
#include "core/store/directories.h"
#include "core/store/trust.h"
#include "tui/cli/command.h"
#include "tui/cli/explain.h"

static int list(struct invocation *call, struct error *err)
{
	scoped_json *profiles = layers_list(err);

	for (size_t i = 0; i < json_array_size(profiles); i++) {
		json_t *profile = json_array_get(profiles, i);
		scoped_free char *path = field_bytes(profile, "path");
		scoped_yaml_file root = { 0 };
		struct error why;
		bool is_readable = yaml_file_load(&root, path, &why) == 0;
		const struct node *description = node_get(&root, "description");

		field_set_text(profile, "description",
			       !is_readable  ? why.message
			       : description ? description->text
					     : NULL);
		if (cli_flag(call, "json"))
			print_json(profile);
		else
			print_line("%-10s %-10s %s", field_text(profile, "name"),
				   field_text(profile, "kind"),
				   *field_text(profile, "description")
					   ? field_text(profile, "description")
					   : path);
	}
	return profiles ? 0 : -1;
}

/* The assistant's settings may have a secret in a key's command, or in a variable's value. */
static void hide_values(struct profile *layer)
{
	for (size_t i = 0; i < layer->gateway.credential_count; i++) {
		char **command = &layer->gateway.credentials[i].command;

		if (!*command)
			continue;
		free(*command);
		*command = xstrdup(REDACTED);
	}
	for (size_t i = 0; i < layer->entries.count; i++) {
		struct key_entry *entry = &layer->entries.items[i];

		if (entry->key != KEY_ENV_SET)
			continue;
		free(entry->text);
		entry->text = xstrdup(REDACTED);
	}
}

/* Returns false, and prints why, if the assistant's settings would make `run` fail. */
static bool add_assistant_layer(struct policy *policy, const char *workspace, const char *command)
{
	size_t count = policy->count;
	scoped_strlist argv = { 0 };
	scoped_layout layout = { 0 };
	struct error why;

	if (!policy_last(policy, KEY_CONFIG) && !policy_last(policy, KEY_PROVIDERS))
		return true;
	strlist_add(&argv, command);
	if (layout_plan(&layout, policy, workspace, command, &why) < 0 ||
	    assistant_setup(&layout, policy, NULL, &argv, &why) < 0) {
		say("%s", why.message);
		return false;
	}
	if (policy->count > count)
		hide_values(&policy->layers[count]);
	return true;
}

/*
 * Loads the policy that `run` would use here, with the operands as top layers. Returns 1 if it
 * loads but no session could start with it.
 */
static int load(struct policy *policy, const struct invocation *call, struct error *err)
{
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	const char *assistant = cli_value(call, "assistant");
	scoped_strlist profiles = { 0 }, warnings = { 0 };
	bool is_fatal;

	cli_values(call, "profile", &profiles);
	strlist_extend(&profiles,
		       &(struct strlist){ call->operands.items + 1, call->operands.count - 1 });
	if (!workspace ||
	    layers_load(policy, workspace, assistant ? assistant : "sh", &profiles, err) < 0)
		return -1;
	is_fatal = !add_assistant_layer(policy, workspace, assistant ? assistant : "sh");
	is_fatal |= policy_lint(&warnings, policy, workspace);
	say_each("", &warnings);
	return remembered_load(policy, &(struct session){ .workspace = workspace }, err) < 0
		       ? -1
		       : is_fatal;
}

static int show(struct invocation *call, struct error *err)
{
	scoped_policy policy = { 0 };

	if (load(&policy, call, err) < 0)
		return -1;
	explain_policy(&policy, cli_flag(call, "json"));
	return 0;
}

static int check(struct invocation *call, struct error *err)
{
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	scoped_policy policy = { 0 };
	size_t questions = 0, layers = 0;
	int loaded = workspace ? load(&policy, call, err) : -1;

	if (loaded != 0)
		return loaded < 0 ? -1 : error_set(err, "no session can start with these profiles");
	for (size_t i = 0; i < call->names.count; i++) {
		int asked = explain_verdict(&policy, workspace, call->names.items[i],
					    call->values.items[i], cli_flag(call, "json"), err);

		call->is_usage_error = asked < 0;
		if (asked < 0)
			return -1;
		questions += (size_t)asked;
	}
	for (size_t i = 0; i < policy.count; i++)
		layers += !policy.layers[i].is_default && !policy.layers[i].remembered &&
			  !text_equal(policy.layers[i].name, ASSISTANT_LAYER);
	if (!questions && !cli_flag(call, "json"))
		print_line("ok: default, and %zu profile%s above it", layers, plural(layers));
	return 0;
}

/* The file is read once, so the rules that are shown are the ones that are trusted. */
static int trust(struct invocation *call, struct error *err)
{
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	scoped_policy policy = { 0 };
	size_t first = 0, count = 0;

	if (workspace && cli_flag(call, "revoke"))
		return trust_pin(workspace, NULL, err);
	if (!workspace || layers_load(&policy, workspace, "sh", &(struct strlist){ 0 }, err) < 0)
		return -1;
	if (!*policy.repository.hex)
		return error_set(err, "%s has no " REPOSITORY_PROFILE, workspace);
	if (trust_pin(workspace, &policy.repository, err) < 0)
		return -1;
	for (size_t i = 0; i < policy.count; i++) {
		if (!policy.layers[i].untrusted && i + 1 < policy.count)
			continue;
		first = count++ ? first : i;
		policy.layers[i].untrusted = false;
	}
	explain_policy(&(struct policy){ policy.home, policy.layers + first, .count = count },
		       cli_flag(call, "json"));
	say(REPOSITORY_PROFILE
	    " is trusted until it changes; to undo that: fumehood profile trust --revoke");
	return 0;
}

static int profile(struct invocation *call, struct error *err)
{
	static const char *const verbs[] = { "list", "show", "check", "trust", NULL };
	static int (*const handlers[])(struct invocation *, struct error *) = { list, show, check,
										trust };
	int verb = text_index(verbs, call->operands.items[0]);

	if (verb < 0)
		return cli_usage_error(call, err, "'%s' is not list, show, check or trust",
				       call->operands.items[0]);
	if (handlers[verb] != check &&
	    (cli_flag(call, "command") || cli_flag(call, "path") || cli_flag(call, "host")))
		return cli_usage_error(call, err,
				       "--command, --path and --host need 'profile check'");
	if (handlers[verb] != trust && cli_flag(call, "revoke"))
		return cli_usage_error(call, err, "--revoke needs 'profile trust'");
	if ((handlers[verb] == list || handlers[verb] == trust) && call->operands.count > 1)
		return cli_usage_error(call, err, "'%s' is not expected here",
				       call->operands.items[1]);
	return handlers[verb](call, err);
}

const struct subcommand command_profile = {
	.name = "profile",
	.usage = "list | show [PROFILE...] | check [PROFILE...] | trust",
	.summary = "List profiles, show or check the policy here, or trust the repository's",
	.details =
		"show and check take the layers that 'run' would have, with each PROFILE on top.",
	.options =
		OPTIONS({ "profile", 'p', "PROFILE", "the same as an operand; repeatable" },
			{ "assistant", 0, "CMD", "with the profile that this command would get" },
			{ "command", 0, "LINE", "check: explain the verdict on running this" },
			{ "path", 0, "PATH", "check: on writing this" },
			{ "host", 0, "HOST", "check: on HOST[:PORT], or 'METHOD HOST/PATH'" },
			{ "revoke", 0, NULL, "trust: stop trusting the file" }, OPTION_JSON),
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.flags = NO_SESSION,
	.run = profile,
};
