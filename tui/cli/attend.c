#include "tui/cli/attend.h"

#include "core/session/client.h"
#include "core/session/upkeep.h"
#include "tui/cli/headless.h"
#include "tui/cli/output.h"
#include "tui/views/workbench.h"

int attend_prepare(struct attendance *attendance, bool interactive, struct error *err)
{
	attendance->interactive = interactive;
	if (settings_load(&attendance->settings, err) < 0 || (interactive && screen_check(err) < 0))
		return -1;
	if (interactive)
		attendance->size = workbench_pane_size();
	return 0;
}

static void tell_changes(const struct session *session)
{
	size_t changes, ignored;
	struct error err;

	if (upkeep_count_changes(session, &changes, &ignored, &err) == 0 && changes)
		say("%zu changed file%s not applied; to see %s: fumehood review -s %s", changes,
		    changes == 1 ? " is" : "s are", changes == 1 ? "it" : "them", session->id);
}

static int conclude(struct session *session, const json_t *end, struct error *err)
{
	if (*field_text(end, "failure"))
		say("%s", field_text(end, "failure"));
	if (field_flag(end, "remove")) {
		size_t changes, ignored;

		if (upkeep_count_changes(session, &changes, &ignored, err) == 0 && changes)
			say("--rm discarded %zu changed file%s", changes, plural(changes));
		if (upkeep_discard(session, err) < 0 && err->code != ENOENT)
			return -1;
	} else if (field_is(end, "notice", "end")) {
		say("session %s ended; journal hash %s", session->id, field_text(end, "hash"));
		if (isatty(STDERR_FILENO))
			tell_changes(session);
	}
	return (int)field_number(end, "status");
}

int attend(struct attendance *attendance, struct error *err)
{
	scoped_json *attached = client_await_attached(&attendance->wire, err);
	scoped_session *session = NULL;
	scoped_json *end = NULL;

	if (!attached || session_open(&session, field_text(attached, "session"), err) < 0)
		return -1;
	if (!attendance->interactive) {
		end = headless_relay(&attendance->wire, session,
				     attendance->guest ? -1 : attendance->journal_from, err);
		return end ? conclude(session, end, err) : -1;
	}
	if (workbench_run(&(struct workbench_start){ &attendance->settings, session,
						     &attendance->wire, .guest = attendance->guest,
						     .pipes = !field_flag(attached, "terminal") },
			  &end, err) < 0)
		return -1;
	if (*field_text(end, "cause"))
		say("the session ended because %s", field_text(end, "cause"));
	if (end)
		return conclude(session, end, err);
	if (!attendance->guest)
		say("detached; session %s goes on. To return: fumehood attach -s %s", session->id,
		    session->id);
	return 0;
}

void attendance_free(struct attendance *attendance)
{
	wire_close(&attendance->wire);
	settings_free(&attendance->settings);
}
