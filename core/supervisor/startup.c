#include "core/supervisor/startup.h"

#include "core/policy/assistant.h"
#include "core/sandbox/stage.h"
#include "core/setup/global_installs.h"
#include "core/setup/resource_limits.h"
#include "core/store/parts.h"
#include "core/supervisor/console.h"
#include "core/util/account.h"
#include "core/util/clock.h"
#include "core/util/table.h"

int startup_open_session(struct session **out, const struct launch *launch, struct error *err)
{
	if ((launch->resume ? session_open(out, launch->resume, err)
			    : session_create(out, launch->workspace, launch->name, err)) < 0)
		return -1;
	if (session_lock(*out, SESSION_RUNNING, false, err) == 0)
		return 0;
	return err->code == EAGAIN
		       ? error_set(err, "session %s is running; 'fumehood attach' joins it",
				   (*out)->id)
		       : -1;
}

int startup_open_files(struct session *session, struct mount_plan *plan, struct overlay *overlays,
		       struct journal **journal, struct error *err)
{
	array_foreach(const struct plan_part, part, plan->parts.items, plan->parts.count)
		if (!parts_add(session, part->directory, err))
			return -1;
	if (session->part_count != plan->parts.count)
		return error_set(err, "session %s changed while it started; try again",
				 session->id);
	session_foreach_directory(each, session) {
		struct overlay *overlay = &overlays[each->index];

		if (mkdirat(each->dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST)
			return error_errno(err, "make the upper layer");
		if (overlay_open(overlay, each, err) < 0)
			return -1;
		if (each->parent)
			setup_record_add_part_layers(&overlay->setup, &overlay->snapshot.layers,
						     &plan->parts.items[each->index - 1]);
	}
	setup_record_add_layers(&overlays->setup, plan);
	strlist_extend(&plan->layers, &overlays->snapshot.layers);
	if (session_lock(session, SESSION_MOUNTS, true, err) < 0 ||
	    session_lock(session, SESSION_JOURNAL, true, err) < 0)
		return -1;
	session_foreach_directory(each, session)
		if (stage_prepare(each->dir, each->workspace, err) < 0)
			return -1;
	return journal_open(journal, session->dir, err);
}

int startup_save_session(struct session *session, const struct launch *launch,
			 struct redactor *redactor, struct error *err)
{
	strlist_free(&session->argv);
	strlist_free(&session->profiles);
	strlist_extend(&session->argv, &launch->argv);
	redact_argv(redactor, &session->argv);
	strlist_extend(&session->profiles, &launch->profiles);
	session->is_solo |= launch->solo == SOLO_ON;
	session->ended = false;
	session_set_used(session, clock_now());
	if (session_save(session, err) < 0)
		return -1;
	session_set_started(session, true);
	return 0;
}

void startup_list_variables(struct strlist *variables, const struct policy *policy,
			    const struct launch *launch, const char *session_id)
{
	const char *user = getenv("USER") ?: account_own()->name ?: "user";

	strlist_add(variables, "PATH=/usr/local/bin:/usr/bin:/bin");
	strlist_adopt(variables, xasprintf("HOME=%s", policy->home));
	strlist_adopt(variables, xasprintf("USER=%s", user));
	strlist_adopt(variables, xasprintf("LOGNAME=%s", user));
	strlist_adopt(variables, xasprintf("SHELL=%s", account_shell()));
	strlist_adopt(variables, xasprintf("FUMEHOOD_SESSION=%s", session_id));
	strlist_add(variables, "TERM=xterm-256color");
	if (launch->terminal)
		strlist_add(variables, "COLORTERM=truecolor");
	policy_environment(policy, environ, variables);
	global_installs_add_variables(variables, policy->home);
	policy_foreach(entry, policy, KEY_SOLO_ENV)
		if (assistant_is_solo(policy, launch->solo))
			strlist_adopt(variables, xasprintf("%s=%s", entry->name, entry->text));
}

void startup_sort_variables(struct strlist *variables)
{
	scoped_strlist all = *variables;
	struct table seen = { 0 };

	*variables = (struct strlist){ 0 };
	for (size_t i = all.count; i--;) {
		scoped_free char *name = xstrndup(all.items[i], strcspn(all.items[i], "="));

		if (!table_put(&seen, name, all.items[i]))
			strlist_add(variables, all.items[i]);
	}
	table_free(&seen, NULL);
	strlist_sort(variables);
}

/* Lists the mounts and credentials that the profiles granted. Free only the array. */
static struct start_grant_list list_grants(const struct mount_plan *plan,
					   const struct strlist *credentials)
{
	struct start_grant_list grants = { 0 };

	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if (!step->is_system && (step->kind == MOUNT_READ || step->kind == MOUNT_SCRATCH ||
					 step->kind == MOUNT_KEEP || step->kind == MOUNT_SOCKET ||
					 step->kind == MOUNT_DEVICE))
			*array_push(grants.items, grants.count) =
				(struct start_grant){ mount_kind_names[step->kind], step->target,
						      step->warning };
	array_foreach(const struct plan_part, part, plan->parts.items, plan->parts.count)
		*array_push(grants.items, grants.count) =
			(struct start_grant){ "write", .what = part->directory };
	for (size_t i = 0; i < credentials->count; i++)
		*array_push(grants.items, grants.count) =
			(struct start_grant){ "credential", .what = credentials->items[i] };
	return grants;
}

int startup_record(struct recorder *recorder, const struct start_events_spec *spec,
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
		.tightened = spec->policy->tightened,
		.solo = assistant_is_solo(spec->policy, spec->launch->solo),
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
