#include "core/event/receipts.h"

#include <sys/stat.h>

#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/path.h"

struct receipt_visitor {
	receipt_visit_fn *visit;
	void *context;
};

static int visit_line(void *context, const json_t *line, struct error *err UNUSED)
{
	const struct receipt_visitor *visitor = context;
	scoped_event *receipt = journal_event_from_json(field_text(line, "type"), line);

	if (receipt->type == EVENT_APPLY || receipt->type == EVENT_UNDO)
		visitor->visit(visitor->context, receipt);
	return 0;
}

int receipts_read(const char *workspace, receipt_visit_fn *visit, void *context, struct error *err)
{
	scoped_fd int dir = directory_open_workspace_state(workspace, err);

	return dir < 0 ? -1
		       : json_log_read(dir, RECEIPTS_LOG, NULL, visit_line,
				       &(struct receipt_visitor){ visit, context }, err);
}

int64_t receipts_last_written(const char *workspace)
{
	struct error unused;
	scoped_free char *state = directory_workspace_state_path(workspace, &unused);
	scoped_free char *log = state ? path_join(state, RECEIPTS_LOG) : NULL;
	struct stat status;

	return log && stat(log, &status) == 0 ? clock_from_timespec(status.st_mtim) : 0;
}
