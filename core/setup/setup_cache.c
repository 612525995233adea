#include "core/setup/setup_cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "core/setup/setup_surroundings.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/frozen.h"

#define WORKSPACE_DIGITS 16
#define RESULTS_KEPT 3 /* For each workspace. */
#define UNUSED_SECONDS_MAX (30L * 24 * 60 * 60)

static struct digest make_key(const struct setup_job *job, const struct overlay *overlay)
{
	static const enum key keys[] = { KEY_SETUP, KEY_SYSTEM_PACKAGES, KEY_READ };
	const struct mount_plan *plan = &job->layout->plan;
	struct hasher *hasher = hasher_new();
	scoped_strlist globs = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		policy_foreach(entry, job->policy, keys[i]) {
			hasher_add_text(hasher, entry->name);
			hasher_add_text(hasher, entry->text);
		}
		hasher_add_text(hasher, key_section(keys[i]));
	}
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if (step->kind == MOUNT_HOME || step->kind == MOUNT_SCRATCH ||
		    step->kind == MOUNT_KEEP)
			hasher_add_text(hasher, step->target);
	hasher_add_text(hasher,
			policy_number(job->policy, KEY_USER_NAMESPACES, false) ? "nests" : "");
	setup_surroundings_hash(hasher, job->policy, job->layout);
	policy_texts(job->policy, KEY_SETUP_INPUTS, &globs);
	setup_inputs_hash_named(hasher, overlay, &globs);
	return hasher_finish(hasher);
}

static char *name_prefix(const struct setup_job *job)
{
	const char *workspace = job->session->workspace;
	const struct digest digest = hash_bytes(workspace, strlen(workspace));

	return xasprintf("%.*s.%.32s.", WORKSPACE_DIGITS, digest.hex, job->key.hex);
}

char *setup_cache_new_name(const struct setup_job *job)
{
	scoped_free char *prefix = name_prefix(job);

	return xasprintf("%s%016" PRIx64, prefix, (uint64_t)clock_now());
}

static bool is_valid(int cache, const char *name, const struct overlay *overlay)
{
	scoped_free char *path = path_join(name, SETUP_INPUTS);
	struct error ignored;
	scoped_json *object = json_read(cache, path, &ignored);
	struct setup_inputs inputs;
	bool holds;

	if (!object)
		return false;
	schema_from_json(setup_inputs_schema(), &inputs, object);
	holds = setup_inputs_hold(&inputs, overlay);
	schema_free(setup_inputs_schema(), &inputs);
	return holds;
}

/* Returns the name of the newest valid result, to free, or NULL. */
static char *find_result(int cache, const struct setup_job *job, const struct overlay *overlay)
{
	scoped_free char *prefix = name_prefix(job);
	scoped_strlist names = { 0 };

	file_list(cache, "", &names);
	for (size_t i = names.count; i--;)
		if (text_starts(names.items[i], prefix) && is_valid(cache, names.items[i], overlay))
			return xstrdup(names.items[i]);
	return NULL;
}

static enum freeze_choice choose_all(const void *context UNUSED,
				     const struct tree_entry *entry UNUSED)
{
	return FREEZE_TAKE;
}

static int copy_part(int result, const char *part, const struct session *session, const char *to,
		     struct error *err)
{
	scoped_fd int upper = file_make_dirs(session->dir, to, 0700);

	return frozen_copy(
		result, &(struct freeze_spec){ .name = part, .choose = choose_all, .upper = upper },
		err);
}

/* The lock keeps the result from being collected until the session's record names it. */
static int attach_result(struct setup_job *job, struct overlay *overlay, struct error *err)
{
	const struct jail_places *places = &job->layout->plan.places;
	scoped_fd int cache = directory_open_state(SETUP_CACHE, err);
	scoped_fd int lock UNUSED = directory_lock(cache, ".", LOCK_SH);
	scoped_free char *name = cache < 0 ? NULL : find_result(cache, job, overlay);
	scoped_free char *home = setup_record_mount_part(places->home), *path = NULL;
	scoped_fd int result = -1;

	if (!name)
		return cache < 0 ? -1 : 0;
	result = file_open_beneath(cache, name, O_RDONLY | O_DIRECTORY, 0);
	futimens(result, NULL);
	/* The HOME of a jail that may nest others is not an overlay. */
	if (copy_part(result, SETUP_CHANGES, job->session, SESSION_UPPER, err) < 0 ||
	    (policy_number(job->policy, KEY_USER_NAMESPACES, false) &&
	     copy_part(result, home, job->session, SESSION_HOME, err) < 0))
		return error_wrap(err, "copy the result of the set-up");
	path = xasprintf("%s/" SETUP_CACHE "/%s", places->state, name);
	schema_set_text(&overlay->setup.result, path);
	schema_set_text(&overlay->setup.done_key, job->key.hex);
	job->must_run = false;
	job->is_cached = true;
	return setup_record_save(&overlay->setup, job->session, err);
}

static bool has_synced_input(const struct overlay *overlay)
{
	const char *result = overlay->setup.result;
	struct error ignored;
	scoped_json *object = json_read(overlay->session->dir, SESSION_INPUTS, &ignored);
	scoped_fd int cached = result ? open(result, O_PATH | O_CLOEXEC) : -1;
	struct setup_inputs inputs;
	struct digest synced;
	bool differs;

	if (!object && cached >= 0)
		object = json_read(cached, SETUP_INPUTS, &ignored);
	if (!object)
		return true;
	schema_from_json(setup_inputs_schema(), &inputs, object);
	synced = setup_inputs_hash_synced(&inputs, overlay);
	differs = !text_equal(synced.hex, inputs.synced);
	schema_free(setup_inputs_schema(), &inputs);
	return differs;
}

int setup_cache_attach(struct setup_job *job, struct error *err)
{
	const struct launch *launch = job->launch;
	scoped_overlay overlay = OVERLAY_INIT;
	struct setup_record *record = &overlay.setup;

	if (!policy_last(job->policy, KEY_SETUP) || launch->setup == SETUP_SKIP)
		return 0;
	if (mkdirat(job->session->dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST)
		return error_errno(err, "make the upper layer");
	if (overlay_open(&overlay, job->session, err) < 0)
		return -1;
	job->key = make_key(job, &overlay);
	job->must_run = launch->setup == SETUP_AGAIN ||
			!text_equal(record->done_key, job->key.hex) ||
			(record->result && access(record->result, F_OK) < 0);
	if (!launch->resume)
		return launch->setup == SETUP_AGAIN || job->session->part_count
			       ? 0
			       : attach_result(job, &overlay, err);
	job->must_run = job->must_run || has_synced_input(&overlay);
	if (!job->must_run)
		return 0;
	/* If this set-up is cut short, the next resume has to run it too. */
	schema_set_text(&record->done_key, "");
	return setup_record_save(record, job->session, err);
}

int setup_cache_mark_done(const struct setup_job *job, const struct setup_inputs *inputs,
			  struct error *err)
{
	scoped_json *object = schema_to_json(setup_inputs_schema(), inputs, json_object());
	scoped_setup_record record = { 0 };

	if (json_save(job->session->dir, SESSION_INPUTS, object, err) < 0 ||
	    setup_record_load(&record, job->session, err) < 0)
		return -1;
	schema_set_text(&record.done_key, job->key.hex);
	return setup_record_save(&record, job->session, err);
}

static void list_used(struct table *used, int state)
{
	scoped_strlist ids = { 0 };
	struct error ignored;

	file_list(state, SESSION_ALL, &ids);
	for (size_t i = 0; i < ids.count; i++) {
		scoped_free char *path = xasprintf(SESSION_ALL "/%s/" SETUP_RECORD, ids.items[i]);
		scoped_json *object = json_read(state, path, &ignored);
		scoped_setup_record record = { 0 };

		if (object)
			schema_from_json(setup_record_schema(), &record, object);
		if (record.result)
			table_put(used, path_base(record.result), NULL);
	}
}

static int64_t last_used(int cache, const char *name)
{
	struct stat status;

	return file_stat_beneath(cache, name, &status) < 0 ? 0
							   : clock_from_timespec(status.st_mtim);
}

static bool is_old(int cache, const struct strlist *names, const char *name)
{
	const int64_t time = last_used(cache, name);
	size_t newer = 0;

	for (size_t i = 0; i < names->count; i++)
		newer += strncmp(names->items[i], name, WORKSPACE_DIGITS) == 0 &&
			 last_used(cache, names->items[i]) > time;
	return newer >= RESULTS_KEPT || (clock_now() - time) / NS_PER_SECOND > UNUSED_SECONDS_MAX;
}

/* Results become drafts under the lock, so that the slow deletion delays no start. */
static void retire_old_results(int state, int cache)
{
	scoped_fd int lock = directory_lock(cache, ".", LOCK_EX | LOCK_NB);
	scoped_strlist names = { 0 };
	scoped_table used = { 0 };

	if (lock < 0 || file_list(cache, "", &names) < 0 || !names.count)
		return;
	list_used(&used, state);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		scoped_free char *draft = xasprintf(SETUP_DRAFT_PREFIX "%s", name);

		if (!text_starts(name, SETUP_DRAFT_PREFIX) && !table_has(&used, name) &&
		    is_old(cache, &names, name))
			renameat(cache, name, cache, draft);
	}
}

void setup_cache_collect(void)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);
	scoped_fd int cache = file_open_beneath(state, SETUP_CACHE, O_PATH | O_DIRECTORY, 0);
	scoped_strlist names = { 0 };

	if (cache < 0)
		return;
	retire_old_results(state, cache);
	file_list(cache, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_fd int lock =
			text_starts(names.items[i], SETUP_DRAFT_PREFIX)
				? directory_lock(cache, names.items[i], LOCK_EX | LOCK_NB)
				: -1;

		if (lock >= 0 && file_exists(cache, names.items[i]))
			file_remove_tree(cache, names.items[i], &ignored);
	}
}
