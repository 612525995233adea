#include "core/session/view.h"

#include <fcntl.h>

#include "core/session/client.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/workspace/mount.h"

int view_open(struct jail_fs *jail_fs, const struct session *session, struct error *err)
{
	scoped_ipc_reply reply = { 0 };
	int is_stopped;

	*jail_fs = (struct jail_fs){ session, -1, -1, -1, .recorder = client_record };
	if (session->pack)
		return error_set(err, "a pack has no jail, so its files and commits cannot be "
				      "changed; apply its changes to a clone, and work there");
	is_stopped =
		client_lock_or_request(session, SESSION_RUNNING,
				       &(struct ipc_request){ .type = REQUEST_VIEW }, &reply, err);
	if (is_stopped != 0)
		return is_stopped < 0 ? -1 : workspace_mount(jail_fs, session, false, err);
	jail_fs->root = open(reply.root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	jail_fs->view = session->parent ? file_open_beneath(jail_fs->root, session->workspace + 1,
							    O_PATH | O_DIRECTORY, 0)
					: open(reply.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return jail_fs->view < 0 || jail_fs->root < 0
		       ? error_errno(err, "open the jail's workspace")
		       : 0;
}

int view_recover(const struct session *session, const char **outcome, struct error *err)
{
	*outcome = NULL;
	session_foreach_directory(each, session) {
		scoped_view jail_fs = JAIL_FS_INIT;

		if (jail_edit_has_log(each) && (view_open(&jail_fs, each, err) < 0 ||
						jail_edit_recover(&jail_fs, outcome, err) < 0))
			return error_wrap(err, "repair an interrupted change to the jail's files");
	}
	return 0;
}

void view_close(struct jail_fs *jail_fs)
{
	workspace_unmount(jail_fs);
	if (jail_fs->session)
		session_unlock(jail_fs->session, SESSION_RUNNING);
}
