#include "core/setup/tool_secrets.h"

#include "core/sandbox/missing_paths.h"
#include "core/sandbox/planner.h"
#include "core/setup/secret_search.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* Whether a profile of the user's mounts the path, or something above it. */
static bool is_chosen(const struct layout *layout, const char *path)
{
	for (size_t i = 0; i < layout->chosen.count; i++)
		if (path_beneath(path, layout->chosen.items[i]))
			return true;
	return false;
}

static void withhold(struct layout *layout, const char *path, const char *why, bool is_quiet)
{
	if (is_chosen(layout, path) || plan_overrides(&layout->plan, path))
		return;
	plan_withhold(&layout->plan, path, NULL);
	CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = path, .why = why, .step = STEP_GRANT,
	      .is_quiet = is_quiet);
}

static void withhold_find(struct layout *layout, const char *top, const struct find *find)
{
	scoped_free char *path = NULL;

	if (find->kind == FIND_CLEAN || find->kind == FIND_DIRECTORY)
		return;
	path = path_join(top, find->path);
	if (find->kind == FIND_PRIVATE)
		withhold(layout, path, "it looks private", true);
	else /* Toolchains come with files such as .npmrc and test keys, which nothing misses. */
		withhold(layout, path, "secrets stay outside",
			 (find->kind == FIND_NAMED || text_ends(path, ".pem")) &&
				 path_is_private(top, layout->plan.places.home));
}

static void search_mount(struct layout *layout, struct secret_searcher *searcher,
			 const char *source, bool is_beside)
{
	scoped_free char *parent = path_parent(source);
	struct secret_search search = { source, "", .is_beside = is_beside };
	scoped_finds finds = { 0 };
	struct stat status;

	if (stat(source, &status) == 0 && !S_ISDIR(status.st_mode))
		search = (struct secret_search){ parent, .name = path_base(source) };
	if (!secret_search(searcher, &search, &finds)) {
		withhold(layout, source, "it has too many files to search for secrets", false);
		return;
	}
	array_foreach(const struct find, find, finds.items, finds.count)
		withhold_find(layout, search.top, find);
}

bool tool_secrets_is_clean(struct config *config, const char *real)
{
	scoped_secret_searcher searcher = secret_searcher_open(config);
	scoped_free char *parent = path_parent(real);
	const struct secret_search search = { parent, path_base(real), .reads_any = true };
	scoped_finds finds = { 0 };

	return secret_search(&searcher, &search, &finds) && finds.count == 1 &&
	       finds.items[0].kind == FIND_CLEAN;
}

static void search_mounts(struct layout *layout, const struct strlist *sources,
			  const struct strlist *beside)
{
	scoped_secret_searcher searcher = secret_searcher_open(&layout->config);

	for (size_t i = 0; i < sources->count; i++)
		search_mount(layout, &searcher, sources->items[i],
			     strlist_has(beside, path_base(sources->items[i])));
}

void tool_secrets_withhold(struct layout *layout, const struct policy *policy)
{
	const struct mount_plan *plan = &layout->plan;
	scoped_strlist sources = { 0 }, beside = { 0 };

	policy_texts(policy, KEY_BESIDE, &beside);
	/* Installed packages are not searched, as in the workspace. */
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if ((step->kind == MOUNT_READ || step->kind == MOUNT_SCRATCH) && !step->is_system &&
		    (path_beneath(step->source, plan->places.home) ||
		     strlist_has(&beside, path_base(step->source))) &&
		    !text_equal(path_base(step->source), "node_modules") &&
		    !is_chosen(layout, step->source))
			strlist_add_once(&sources, step->source);
	if (sources.count)
		search_mounts(layout, &sources, &beside);
}
