#include "core/session/undo.h"

#include "core/review/export.h"
#include "core/review/rewrite.h"
#include "core/session/client.h"
#include "core/session/view.h"

int undo_last_export(const struct session *session, struct strlist *undone, struct strlist *notices,
		     struct error *err)
{
	scoped(withdrawn_free) struct withdrawn withdrawn = { 0 };
	scoped_rewriter rewriter = REWRITER_INIT;
	int result = export_undo(session, client_record, undone, &withdrawn, notices, err);

	if (result != 0 || !withdrawn.paths.count)
		return result;
	if (view_open(&rewriter, session, err) == 0 &&
	    rewrite_restore(&rewriter, &withdrawn, notices, err) == 0)
		return 0;
	error_wrap(err, "the export is undone, but its changes could not be put back in the jail");
	return 1;
}
