#include "tui/cli/apply_branch.h"

#include "core/review/branch_export.h"
#include "core/review/export.h"
#include "core/session/client.h"
#include "tui/cli/output.h"
#include "tui/cli/work.h"

static int explain_nothing_new(const struct branch *branch, const struct work *work,
			       const char *name, const char *from, struct error *err)
{
	for (size_t i = 0; !from && i < work->count; i++)
		if (work->items[i].tip)
			return error_set(
				err,
				"the jail's HEAD has nothing new; name its other work with --from, "
				"such as --from %s; 'fumehood changes' lists it",
				work->items[i].name);
	return error_set(err, "the workspace has %s already: 'git branch %s %.10s' names it",
			 from ? from : "the jail's HEAD", name, branch->tip);
}

int apply_branch(const struct session *session, const char *name, const char *from,
		 const struct strlist *released, struct error *err)
{
	scoped_fd int lock = export_lock(session, client_record, err);
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	scoped_branch branch = { 0 };
	scoped_strlist held = { 0 };

	if (lock < 0 || review_open(&review, session, err) < 0)
		return -1;
	work_open(&work, review);
	if (branch_open(&branch, review, &work, from, name, err) < 0)
		return -1;
	if (!branch.count)
		return explain_nothing_new(&branch, &work, name, from, err);
	if (branch_list_held(&held, &branch, released, err) < 0)
		return -1;
	for (size_t i = 0; i < held.count; i++)
		say("held: %s", held.items[i]);
	if (held.count)
		return error_set(
			err, "the commits have held changes, so no branch was made; to take them "
			     "anyway, add each of their paths to the command");
	if (branch_export(&branch, &work, name, client_record, err) < 0)
		return -1;
	print_commits(&branch);
	print_line("branch %s is at %s, with %zu new commit%s", name, branch.tip, branch.count,
		   plural(branch.count));
	return 0;
}
