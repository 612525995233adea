#include "core/session/fork.h"

#include "core/session/client.h"
#include "core/session/fork_command.h"
#include "core/session/fork_files.h"
#include "core/session/fork_history.h"
#include "core/session/recovery.h"
#include "core/session/view.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/workspace/sync_state.h"

#define FROZEN_UPDATES_MAX 20

struct forking {
	const struct fork_spec *spec;
	struct fork_result *result;
	struct session *origin; /* Opened again, so that its locks are this job's alone. */
	bool is_running;
	struct journal_walk journal; /* The origin's, which may be growing. */
	struct timeline timeline;
	bool is_undated; /* The checkpoint does not record which exports came before it. */
	struct fork_files files;
	struct fork_history history;
};

static void forking_free(struct forking *self)
{
	fork_files_free(&self->files);
	journal_walk_close(&self->journal);
	timeline_free(&self->timeline);
	session_free(self->origin);
}

static int check_checkpoint(struct forking *self, struct error *err)
{
	scoped_checkpoints all = { 0 };
	const int64_t id = self->spec->checkpoint;

	if (checkpoints_read(&all, self->origin, err) < 0)
		return -1;
	if (id < 0 || id > (int64_t)all.count)
		return error_set(err,
				 "there is no checkpoint %jd; 'fumehood checkpoints' lists them",
				 (intmax_t)id);
	self->is_undated = all.count && all.items[MAX(id, 1) - 1].bases_size < 0;
	return 0;
}

/* An origin that is not running stays locked, so that it is neither resumed nor discarded. */
static int open_origin(struct forking *self, const struct session *given, struct error *err)
{
	const struct ipc_request probe = { .type = REQUEST_VIEW };
	int is_stopped;

	if (given->pack)
		return error_set(err,
				 "a pack has no jail to fork; apply it in a clone, and start a "
				 "session there with 'fumehood run'");
	if (given->is_temporary)
		return error_set(err, "session %s is a try; leave out -s", given->id);
	if (session_open(&self->origin, given->id, err) < 0 ||
	    session_check_workspace(self->origin, err) < 0 ||
	    recovery_prepare(self->origin, true, &self->result->notices, err) < 0 ||
	    (self->spec->is_earlier && check_checkpoint(self, err) < 0))
		return -1;
	is_stopped = client_lock_or_request(self->origin, SESSION_RUNNING, &probe, NULL, err);
	self->is_running = !is_stopped;
	if (is_stopped < 0)
		return -1;
	self->journal = journal_walk(self->origin->dir, err);
	return self->journal.result;
}

static int create(struct forking *self, struct error *err)
{
	const struct session *origin = self->origin;
	struct session *fork;

	if (session_create(&self->result->session, origin->workspace, self->spec->name, err) < 0)
		return -1;
	fork = self->result->session;
	if (file_write(fork->dir, SESSION_FORKING, "", 0600) < 0)
		return error_errno(err, "write to %s", fork->path);
	strlist_extend(&fork->argv, &origin->argv);
	strlist_extend(&fork->profiles, &origin->profiles);
	fork->is_solo = origin->is_solo;
	fork->ended = true;
	self->history = (struct fork_history){ origin, fork, self->spec, &self->timeline,
					       &self->result->notices };
	return parts_add_all(fork, origin, err) < 0 ? -1 : recovery_mark(fork, err);
}

static int update(struct forking *self, struct error *err)
{
	while (journal_step(&self->journal)) {
		timeline_add(&self->timeline, self->journal.event);
		if (self->is_undated && self->journal.event->type == EVENT_APPLY &&
		    self->timeline.checkpoint >= self->spec->checkpoint)
			return error_set(
				err,
				"checkpoint %jd is from an earlier release, so a fork of it would "
				"seem to revert what was applied later; leave out --at, or choose "
				"a "
				"checkpoint after the last apply",
				(intmax_t)self->spec->checkpoint);
	}
	return self->journal.result < 0 ? -1 : fork_files_update(&self->files, err);
}

static int update_until_settled(struct forking *self, struct error *err)
{
	for (int i = 0; i < FROZEN_UPDATES_MAX; i++) {
		int has_changed = update(self, err);

		if (has_changed <= 0)
			return has_changed;
	}
	return error_set(err, "the jail's files keep changing although it is frozen; try again");
}

/*
 * The supervisor thaws the jail when the wire closes. A call that was already allowed may still
 * take effect in a frozen jail, so the copy is complete only when an update finds nothing.
 */
static int copy_frozen(struct forking *self, struct error *err)
{
	const struct ipc_request hold = { .type = REQUEST_HOLD };
	const struct ipc_request release = { .type = REQUEST_RELEASE };
	scoped_ipc_reply held = { 0 };
	scoped_wire wire = WIRE_INIT;

	if (client_attach(&wire, self->origin, &hold, err) < 0 ||
	    client_await_reply(&wire, &held, err) < 0)
		return error_wrap(err, "freeze session %s", self->origin->id);
	if (update_until_settled(self, err) < 0)
		return -1;
	ipc_add_request(&wire, &release);
	if (client_await_reply(&wire, NULL, err) < 0)
		return -1;
	return json_array_size(held.restrictions)
		       ? json_log_add(self->history.fork->dir, SESSION_TIGHTENED, held.restrictions,
				      err)
		       : 0;
}

/* The locks keep syncs, exports and the user's edits out. The first, long copy needs neither. */
static int copy(struct forking *self, struct error *err)
{
	scoped_sync_lock locks = { 0 };
	int result = 0;

	if (fork_files_open(&self->files, self->origin, self->history.fork, self->spec->is_earlier,
			    &self->timeline, err) < 0 ||
	    update(self, err) < 0 || sync_lock_take(&locks, self->origin, FOR_SYNC, err) < 0 ||
	    session_lock(self->origin, SESSION_CHECKPOINTS, true, err) < 0)
		return -1;
	session_foreach_directory(each, self->origin)
		if (jail_edit_has_log(each))
			result = error_set(err, JAIL_EDIT_INTERRUPTED);
	if (result == 0)
		result = self->is_running ? copy_frozen(self, err) : update(self, err);
	if (result >= 0)
		result = fork_history_copy(&self->history, err);
	session_unlock(self->origin, SESSION_CHECKPOINTS);
	return result;
}

static void add_notices(const struct forking *self)
{
	struct strlist *notices = &self->result->notices;
	scoped_strlist left_out = { 0 };
	scoped_buffer text = { 0 };

	if (self->spec->is_earlier)
		strlist_adopt(notices,
			      xasprintf("the files and git are as at checkpoint %jd; the installed "
					"dependencies, HOME and the conversation are from now",
					(intmax_t)self->spec->checkpoint));
	outputs_list(&self->files.outputs, &left_out);
	for (size_t i = 0; i < left_out.count; i++)
		buffer_printf(&text, "%s%s",
			      i ? ", " : "left out, since they may be built from later code: ",
			      left_out.items[i]);
	if (text.length)
		strlist_add(notices, text.data);
	if (file_exists(self->history.fork->dir, SESSION_TIGHTENED))
		strlist_add(notices, "an alert has restricted the session, so the fork's first run "
				     "starts tightened; 'fumehood alerts --relax' lifts that");
}

/* Commands without -s go on choosing the origin, until the fork is used. */
static int publish(const struct forking *self, struct error *err)
{
	struct session *fork = self->result->session;

	if (access(self->origin->path, F_OK) < 0)
		return error_set(err, "session %s was discarded meanwhile", self->origin->id);
	/* Another session may have taken the name since it was checked. */
	free(fork->name);
	fork->name = NULL;
	session_set_used(fork, 0);
	if ((self->spec->name && session_rename(fork, self->spec->name, err) < 0) ||
	    session_save(fork, err) < 0)
		return -1;
	unlinkat(fork->dir, SESSION_FORKING, 0);
	session_unlock(fork, SESSION_RUNNING);
	return 0;
}

int fork_session(struct fork_result *result, const struct session *origin,
		 const struct fork_spec *spec, struct error *err)
{
	scoped(forking_free) struct forking self = { spec, result, .journal.lines.fd = -1 };
	struct error later;

	if (open_origin(&self, origin, err) == 0 && create(&self, err) == 0 &&
	    copy(&self, err) == 0 && fork_files_finish(&self.files, err) == 0 &&
	    fork_history_begin(&self.history, err) == 0 &&
	    fork_command_choose(result->session, &self.files, &result->notices, err) == 0 &&
	    publish(&self, err) == 0) {
		add_notices(&self);
		return 0;
	}
	if (result->session)
		session_remove(result->session, &later);
	return -1;
}

void fork_result_free(struct fork_result *result)
{
	session_free(result->session);
	strlist_free(&result->notices);
	*result = (struct fork_result){ 0 };
}
