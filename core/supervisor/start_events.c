#include "core/supervisor/start_events.h"

#include "core/setup/resource_limits.h"
#include "core/supervisor/console.h"

/* Lists the mounts and credentials that the profiles granted. Free only the array. */
static struct start_grant_list list_grants(const struct mount_plan *plan,
					   const struct strlist *credentials)
{
	struct start_grant_list grants = { 0 };

	for (const struct mount_step *step = plan->steps; step < plan->steps + plan->step_count;
	     step++)
		if (!step->is_system && (step->kind == MOUNT_READ || step->kind == MOUNT_SCRATCH ||
					 step->kind == MOUNT_KEEP))
			*array_push(grants.items, grants.count) =
				(struct start_grant){ mount_kind_names[step->kind], step->target };
	for (size_t i = 0; i < credentials->count; i++)
		*array_push(grants.items, grants.count) =
			(struct start_grant){ "credential", credentials->items[i] };
	return grants;
}

int start_events_record(struct recorder *recorder, const struct start_events_spec *spec,
			struct error *err)
{
	scoped_event *limits = resource_limits_to_event(spec->limits);
	struct start_event start = {
		.format = JOURNAL_FORMAT,
		.session = spec->session->id,
		.workspace = spec->session->workspace,
		.home = spec->policy->home,
		.grants = list_grants(spec->plan, spec->credentials),
		.argv = spec->launch->argv,
		.ask = ask_names[spec->launch->ask],
		.policy = spec->policy_json,
		.solo = spec->launch->solo,
	};
	int64_t seq;

	consoles_describe(spec->consoles, &start);
	seq = recorder_add(recorder, EVENT_OF(EVENT_START, .start = start));
	free(start.grants.items);
	if (seq < 0)
		return error_set(err, "%s", recorder_failure(recorder));
	for (enum key key = KEY_MEMORY; key <= KEY_TIME; key++)
		limits->limits.chosen |= policy_is_chosen(spec->policy, key);
	recorder_add(recorder, limits);
	return 0;
}
