#include "core/setup/layout.h"

#include "core/sandbox/planner.h"
#include "core/setup/local_names.h"
#include "core/setup/passed_files.h"
#include "core/setup/persistent_paths.h"
#include "core/setup/write_mounts.h"
#include "core/store/directories.h"
#include "core/util/path.h"
#include "core/util/table.h"

static void hide_path(struct mount_plan *plan, const char *path)
{
	scoped_free char *directory = path_parent(path),
			 *real_directory = realpath(directory, NULL);
	scoped_free char *in_real =
		real_directory ? path_join(real_directory, path_base(path)) : NULL;
	scoped_free char *real = in_real ? realpath(in_real, NULL) : NULL;

	if (in_real)
		plan_override(plan, in_real, NULL);
	if (real && !text_equal(real, in_real))
		plan_override(plan, real, NULL);
}

/* An assistant's profile hides by pattern what an extension would need, so that is told. */
static void hide_entry(struct layout *layout, const struct policy *policy,
		       const struct key_entry *entry, const char *path)
{
	scoped_free char *source = config_host_path(policy, path);

	hide_path(&layout->plan, path);
	if (!text_equal(source, path))
		hide_path(&layout->plan, source);
	if (access(source, F_OK) == 0)
		CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = path,
		      .why = "mounts.hide lists it", .step = STEP_GRANT,
		      .is_quiet = !strchr(entry->text, '*'));
}

/* A directory that the user has relocated is in both places, since its files may name either. */
static int grant_moved(struct mount_plan *plan, const struct policy *policy, enum mount_kind kind,
		       const char *path, struct error *err)
{
	scoped_free char *source = config_host_path(policy, path);
	scoped_free char *real = text_equal(source, path) ? NULL : realpath(source, NULL);

	if (grants_add(plan, kind, source, err) < 0)
		return -1;
	if (real && !plan_hides(plan, real) && !plan_shows(plan, path))
		plan_add(plan, kind, path, real);
	return 0;
}

static void add_chosen(struct layout *layout, const struct policy *policy, const char *path)
{
	scoped_free char *source = config_host_path(policy, path);
	char *real = realpath(source, NULL);

	if (real)
		strlist_adopt(&layout->chosen, real);
}

/* The highest layer's entry for a path wins, so a profile can grant a file that `default` hides. */
static int add_grants(struct layout *layout, const struct policy *policy, struct error *err)
{
	struct mount_plan *plan = &layout->plan;
	scoped_table winners = { 0 };
	scoped_strlist paths = { 0 };

	policy_foreach(entry, policy, KEY_ANY) {
		bool is_grant = entry->key == KEY_READ || entry->key == KEY_SCRATCH ||
				entry->key == KEY_HIDE;
		scoped_free char *path = is_grant ? policy_place(policy, entry->text) : NULL;
		scoped_strlist matches = { 0 };

		if (path && entry->key == KEY_HIDE && strchr(path, '*'))
			config_glob(policy, path, &matches);
		else if (path)
			strlist_add(&matches, path);
		for (size_t i = 0; i < matches.count; i++)
			if (!table_put(&winners, matches.items[i], (void *)entry))
				strlist_add(&paths, matches.items[i]);
	}
	strlist_sort(&paths); /* Parents come before their children. */
	for (size_t i = 0; i < paths.count; i++)
		if (((const struct key_entry *)table_get(&winners, paths.items[i]))->key ==
		    KEY_HIDE)
			hide_entry(layout, policy, table_get(&winners, paths.items[i]),
				   paths.items[i]);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		const struct key_entry *entry = table_get(&winners, path);

		if (entry->key == KEY_HIDE || (entry->is_default && plan_directory_at(plan, path)))
			continue;
		if (!entry->is_default)
			add_chosen(layout, policy, path);
		/* The user did not ask for the default profile's mounts, so they may fail. */
		if (grant_moved(plan, policy, entry->key == KEY_READ ? MOUNT_READ : MOUNT_SCRATCH,
				path, err) == 0)
			continue;
		if (!entry->is_default)
			return error_wrap(err, "mounts.%s (%s)", key_name(entry->key),
					  entry->origin);
		CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = path, .why = err->message);
	}
	return 0;
}

static char *search_path(const struct policy *policy)
{
	scoped_strlist variables = { 0 };

	policy_environment(policy, environ, &variables);
	for (size_t i = variables.count; i--;)
		if (text_starts(variables.items[i], "PATH="))
			return xstrdup(variables.items[i] + strlen("PATH="));
	return xstrdup("");
}

int layout_plan(struct layout *layout, const struct policy *policy, const char *workspace,
		const char *command, struct error *err)
{
	struct mount_plan *plan = &layout->plan;
	scoped_free char *path = search_path(policy), *state = directory_state(err);
	scoped_free char *settings = state ? directory_settings(err) : NULL;
	scoped_strlist beside = { 0 };
	const char *home = getenv("HOME");

	if (!settings ||
	    plan_begin(plan, &(struct jail_places){ workspace, policy->home, state, settings },
		       err) < 0 ||
	    write_mounts_plan(plan, policy, layout->resumed, err) < 0)
		return -1;
	if (home && *home == '/')
		free(grants_add_links(plan, home));

	local_names_add(plan, policy, &layout->carried);
	if (add_grants(layout, policy, err) < 0 || write_mounts_check_hidden(plan, err) < 0)
		return -1;
	policy_foreach(entry, policy, KEY_KEEP) {
		scoped_persistent_path paths = { 0 };

		if (persistent_path_locate(&paths, policy, entry, plan->places.workspace, err) < 0)
			return -1;
		if (paths.inside && !paths.is_file)
			plan_add(plan, MOUNT_KEEP, paths.inside, paths.stored);
	}
	policy_texts(policy, KEY_BESIDE, &beside);
	if (policy_number(policy, KEY_PATH, false))
		tools_add(plan, path, command, &beside);
	policy_foreach(entry, policy, KEY_SYSTEM_PACKAGES) {
		scoped_free char *what = xasprintf("the package %s", entry->text);

		CARRY(&layout->carried, CARRIED_IN, .what = what, .from = entry->origin);
	}
	if (passed_files_plan(plan, &layout->carried, policy, err) < 0)
		return -1;
	plan_finish(plan);
	return 0;
}

struct settings_file *layout_find_settings(const struct layout *layout, const char *path)
{
	array_foreach(struct edited_settings, each, layout->settings, layout->settings_count)
		if (text_equal(each->path, path))
			return &each->file;
	return NULL;
}

void layout_free(struct layout *layout)
{
	array_foreach(struct edited_settings, each, layout->settings, layout->settings_count) {
		free(each->path);
		settings_file_free(&each->file);
	}
	free(layout->settings);
	plan_free(&layout->plan);
	carried_free(&layout->carried);
	config_free(&layout->config);
	strlist_free(&layout->copies);
	strlist_free(&layout->chosen);
	table_free(&layout->sources, free);
	*layout = (struct layout){ 0 };
}
