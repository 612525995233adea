#include "core/supervisor/run_files.h"

#include "core/sandbox/stage.h"
#include "core/util/clock.h"

int run_files_open_session(struct session **out, const struct launch *launch, struct error *err)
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

int run_files_open(const struct session *session, struct overlay *overlay, struct journal **journal,
		   struct error *err)
{
	if (mkdirat(session->dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST)
		return error_errno(err, "make the upper layer");
	if (overlay_open(overlay, session, err) < 0 ||
	    session_lock(session, SESSION_MOUNTS, true, err) < 0 ||
	    session_lock(session, SESSION_JOURNAL, true, err) < 0 ||
	    stage_prepare(session->dir, session->workspace, err) < 0)
		return -1;
	return journal_open(journal, session->dir, err);
}

int run_files_save_session(struct session *session, const struct launch *launch,
			   struct redactor *redactor, struct error *err)
{
	strlist_free(&session->argv);
	strlist_free(&session->profiles);
	strlist_extend(&session->argv, &launch->argv);
	redact_argv(redactor, &session->argv);
	strlist_extend(&session->profiles, &launch->profiles);
	session->ended = false;
	session_set_used(session, clock_now());
	return session_save(session, err);
}
