#include "core/setup/layout.h"

#include "core/sandbox/planner.h"
#include "core/setup/persistent_paths.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"

struct path_grant {
	char *path;
	const struct key_entry *entry;
	size_t layer;
};

struct path_grants {
	struct path_grant *items;
	size_t count;
};

/* Sorts parents before their children. For one path, the highest layer comes first. */
static int compare_grants(const void *a, const void *b)
{
	const struct path_grant *left = a, *right = b;
	int order = strcmp(left->path, right->path);

	if (order)
		return order;
	return left->layer != right->layer ? (int)right->layer - (int)left->layer
					   : (int)right->entry->key - (int)left->entry->key;
}

static void path_grants_free(struct path_grants *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].path);
	free(list->items);
}

/* The highest layer's entry for a path wins, so a profile can grant a file that `default` hides. */
static void collect_grants(struct path_grants *list, const struct policy *policy)
{
	static const enum key keys[] = { KEY_READ, KEY_SCRATCH, KEY_HIDE };

	for (size_t layer = 0; layer < policy->count; layer++) {
		const struct policy alone = { policy->home, &policy->layers[layer], .count = 1 };

		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			policy_foreach(entry, &alone, keys[i]) {
				char *path = policy_place(policy, entry->text);

				if (path)
					*array_push(list->items, list->count) =
						(struct path_grant){ path, entry, layer };
			}
		}
	}
	array_sort(list->items, list->count, sizeof(*list->items), compare_grants);
}

static bool is_overruled(const struct path_grants *list, const struct path_grant *grant)
{
	return grant > list->items && text_equal(grant[-1].path, grant->path);
}

static void hide_path(struct mount_plan *plan, const char *path)
{
	scoped_free char *directory = path_parent(path),
			 *real_directory = file_real_path(directory);
	scoped_free char *in_real =
		real_directory ? path_join(real_directory, path_base(path)) : NULL;
	scoped_free char *real = in_real ? file_real_path(in_real) : NULL;

	if (in_real)
		plan_override(plan, in_real, NULL);
	if (real && !text_equal(real, in_real))
		plan_override(plan, real, NULL);
}

static int add_grants(struct mount_plan *plan, const struct policy *policy, struct error *err)
{
	scoped(path_grants_free) struct path_grants list = { 0 };

	collect_grants(&list, policy);
	array_foreach(const struct path_grant, grant, list.items, list.count)
		if (grant->entry->key == KEY_HIDE && !is_overruled(&list, grant))
			hide_path(plan, grant->path);
	array_foreach(const struct path_grant, grant, list.items, list.count) {
		const struct key_entry *entry = grant->entry;
		bool is_default = policy->layers[grant->layer].is_default;

		if (entry->key == KEY_HIDE || is_overruled(&list, grant) ||
		    (is_default && path_beneath(grant->path, plan->places.workspace)))
			continue;
		/*
		 * A failed mount from the default profile does not stop the run: the user did not
		 * ask for it.
		 */
		if (grants_add(plan, entry->key == KEY_READ ? MOUNT_READ : MOUNT_SCRATCH,
			       grant->path, err) < 0 &&
		    !is_default)
			return error_wrap(err, "mounts.%s (%s)", key_name(entry->key),
					  entry->origin);
	}
	return 0;
}

static int add_persistent_directories(struct mount_plan *plan, const struct policy *policy,
				      struct error *err)
{
	policy_foreach(entry, policy, KEY_KEEP) {
		scoped_persistent_path paths = { 0 };

		if (persistent_path_locate(&paths, policy, entry, plan->places.workspace, err) < 0)
			return -1;
		if (paths.inside && !paths.is_file)
			plan_add(plan, MOUNT_KEEP, paths.inside, paths.stored);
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
	scoped_free char *path = search_path(policy);
	scoped_strlist beside = { 0 };
	const char *home = getenv("HOME");

	if (!(layout->state = directory_state(err)) ||
	    !(layout->settings = directory_settings(err)) ||
	    plan_begin(plan,
		       &(struct jail_places){ workspace, policy->home, layout->state,
					      layout->settings },
		       err) < 0)
		return -1;
	if (home && *home == '/')
		free(grants_add_links(plan, home));

	if (add_grants(plan, policy, err) < 0 || add_persistent_directories(plan, policy, err) < 0)
		return -1;
	policy_texts(policy, KEY_BESIDE, &beside);
	if (policy_number(policy, KEY_PATH, false))
		tools_add(plan, path, command, &beside);
	plan_finish(plan);
	return 0;
}

void layout_free(struct layout *layout)
{
	free(layout->state);
	free(layout->settings);

	plan_free(&layout->plan);
	config_free(&layout->config);
	strlist_free(&layout->copies);
	*layout = (struct layout){ 0 };
}
