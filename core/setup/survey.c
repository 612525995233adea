#include "core/setup/survey.h"

#include "core/net/proxy.h"
#include "core/policy/layers.h"
#include "core/sandbox/planner.h"
#include "core/setup/assistant_setup.h"
#include "core/setup/company_cas.h"
#include "core/setup/granted_paths.h"
#include "core/setup/home.h"
#include "core/setup/originals.h"
#include "core/setup/registry_setup.h"
#include "core/setup/tool_secrets.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define STAND_IN "placeholder"

static void list_mounts(struct carried *carried, const struct mount_plan *plan)
{
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if (!step->is_system && (step->kind == MOUNT_READ || step->kind == MOUNT_SCRATCH))
			CARRY(carried, CARRIED_IN, .what = step->target,
			      .why = step->kind == MOUNT_READ ? "is read-only"
							      : "has its writes discarded");
	array_foreach(const struct plan_part, part, plan->parts.items, plan->parts.count)
		CARRY(carried, CARRIED_IN, .what = part->directory,
		      .why = "is copied and reviewed like the workspace");
}

/* It fills in `jail` as the supervisor would, but no credential's value is read. */
static void list_variables(struct carried *carried, const struct policy *policy,
			   struct helper_populate *jail)
{
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(policy);
	scoped_strlist variables = { 0 };

	array_foreach(const struct credential_source, source, keys.credentials,
		      keys.credential_count) {
		scoped_buffer why = { 0 };

		/* A registry's token is listed by the setting that has it. */
		if (source->is_withheld || source->scopes.count ||
		    !(source->value || source->file || source->command ||
		      *(getenv(source->name) ?: "")))
			continue;
		buffer_add_text(&why, "is sent only to");
		for (size_t i = 0; i < source->hosts.count; i++)
			buffer_printf(&why, "%s %s", i ? "," : "", source->hosts.items[i]);
		CARRY(carried, CARRIED_PLACEHOLDER, .what = source->name, .from = source->file,
		      .why = why.data);
		strlist_add(&jail->credentials, source->name);
		strlist_add(&jail->placeholders, STAND_IN);
		strlist_adopt(&jail->environment, xasprintf("%s=" STAND_IN, source->name));
	}
	policy_environment(policy, environ, &variables);
	for (size_t i = 0; i < variables.count; i++) {
		scoped_free char *name =
			xstrndup(variables.items[i], strcspn(variables.items[i], "="));

		if (strlist_has(&jail->credentials, name))
			continue;
		strlist_add(&jail->environment, variables.items[i]);
		if (getenv(name))
			CARRY(carried,
			      text_equal(getenv(name), variables.items[i] + strlen(name) + 1)
				      ? CARRIED_IN
				      : CARRIED_CHANGED,
			      .what = name);
	}
}

static void list_proxies(struct carried *carried)
{
	struct proxies proxies = { 0 };
	struct error err;

	if (proxies_read(&proxies, &err) < 0)
		CARRY(carried, CARRIED_LEFT_OUT, .what = "your proxy", .why = err.message);
	array_foreach(struct proxy, proxy, proxies.items, ARRAY_SIZE(proxies.items)) {
		if (*proxy->at.host)
			CARRY(carried, CARRIED_CHANGED, .what = proxy->variable,
			      .why = "is used by the gateway, outside the jail");
		proxy_free(proxy);
	}
	free(proxies.exceptions);
}

/* The copies have no secrets, and only their owner can enter the directory. */
static int populate(struct home_spec spec, const char *workspace, struct error *err)
{
	scoped_free char *path = path_join(getenv("TMPDIR") ?: "/tmp", "fumehood-doctor.XXXXXX");
	scoped_free char *parent = path_parent(path), *own_workspace = xstrdup(workspace);
	scoped_fd int outer = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_fd int dir = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_fd int root = dir < 0 ? -1 : file_make_dirs(dir, "root", 0700);
	const struct session session = { .path = path, .dir = dir, .workspace = own_workspace };
	scoped_buffer copies = { 0 };
	struct error ignored;
	int result;

	spec.session = &session;
	spec.root = root;
	result = root < 0 ? error_errno(err, "make %s", path)
			  : secrets_load_shipped(&spec.scanner, err);
	if (result == 0)
		result = home_populate(&spec, &copies, err);
	secrets_free(spec.scanner);
	if (dir >= 0)
		file_remove_tree(outer, path_base(path), &ignored);
	return result;
}

/* Lists the hints about programs that are installed. */
static void list_hints(struct carried *carried, const struct policy *policy)
{
	scoped_strlist directories = { 0 };

	strlist_split(&directories, getenv("PATH"), ":");
	policy_foreach(entry, policy, KEY_HINTS) {
		const char *program = entry->rule->words.items[0],
			   *hint = policy_hint(policy, entry->name);
		scoped_free char *what = xasprintf("the set-up of %s", program);

		for (size_t i = 0; hint && i < directories.count; i++) {
			scoped_free char *path = path_join(directories.items[i], program);

			if (access(path, X_OK) == 0)
				CARRY(carried, CARRIED_LEFT_OUT, .what = what, .step = hint,
				      .is_quiet = true);
		}
	}
}

static bool is_copied(const struct policy *policy, const char *path)
{
	policy_foreach(entry, policy, KEY_ANY) {
		scoped_free char *place = entry->key == KEY_COPY || entry->key == KEY_SCRUB
						  ? policy_place(policy, entry->text)
						  : NULL;

		if (place && path_beneath(path, place))
			return true;
	}
	return false;
}

static void list_mentioned(struct layout *layout, const struct policy *policy)
{
	policy_foreach(entry, policy, KEY_MOUNTS_MENTION) {
		scoped_free char *path = policy_place(policy, entry->text);
		scoped_free char *source = path ? config_host_path(policy, path) : NULL;

		if (source && access(source, F_OK) == 0 && !plan_shows(&layout->plan, source) &&
		    !is_copied(policy, path))
			CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = source,
			      .why = "it may have secrets",
			      .step = "to let the jail read them, " STEP_GRANT, .is_quiet = true);
	}
}

int survey_session(struct carried *carried, const char *workspace, const struct strlist *argv,
		   const struct strlist *profiles, struct error *err)
{
	scoped(git_settings_free) struct git_settings git_settings = { 0 };
	struct helper_populate jail = { 0 };
	scoped_policy policy = { 0 };
	scoped_layout layout = { 0 };
	const struct home_spec home = { .policy = &policy,
					.layout = &layout,
					.carried = &layout.carried,
					.git_settings = &git_settings,
					.jail = &jail };
	int result;

	if (layers_load(&policy, workspace, path_base(*argv->items), profiles, err) < 0 ||
	    layout_plan(&layout, &policy, workspace, *argv->items, err) < 0 ||
	    assistant_setup(&layout, &policy, NULL, argv, err) < 0 ||
	    registry_setup(&layout, &policy, NULL, err) < 0 ||
	    git_settings_load(&git_settings, workspace, err) < 0)
		return -1;
	tool_secrets_withhold(&layout, &policy);
	originals_withhold(&layout, &policy);
	free(company_cas_collect(&layout, &policy, &git_settings));
	list_mounts(&layout.carried, &layout.plan);
	list_variables(&layout.carried, &policy, &jail);
	list_hints(&layout.carried, &policy);
	list_proxies(&layout.carried);
	list_mentioned(&layout, &policy);
	granted_paths_survey_links(&layout);
	result = populate(home, workspace, err);
	array_foreach(const struct carried_item, item, layout.carried.list.items,
		      layout.carried.list.count)
		carried_add(carried, item);
	schema_free(helper_populate_schema(), &jail);
	return result;
}
