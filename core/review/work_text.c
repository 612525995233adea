#include "core/review/work_text.h"

#include "core/util/escape.h"

char *work_phrase(const struct work_item *item)
{
	const char *s = plural(item->count);

	switch (item->kind) {
	case WORK_COMMITS:
		return xasprintf("%zu commit%s on %s", item->count, s, item->name);
	case WORK_STASH:
		return xasprintf("the stash %s", item->name);
	case WORK_WORKTREE:
		return xasprintf("%zu uncommitted file%s in the worktree %s", item->count, s,
				 item->name);
	case WORK_STAGED:
		return xasprintf("%zu file%s whose staged content is nowhere else", item->count, s);
	case WORK_UNREFERENCED:
		return xasprintf("the commit %s, which no branch has", item->name);
	case WORK_BESIDE:
		return xasprintf("%zu file%s beside the workspace, in %s", item->count, s,
				 item->name);
	case WORK_REPOSITORY:
		return xasprintf("the history of a new repository, %s", item->name);
	case WORK_UNREADABLE:
		break;
	}
	return xasprintf("work in %s that could not be examined", item->name);
}

void work_add_command(struct buffer *out, const struct work_item *item)
{
	if (item->tip)
		buffer_add_text(out, "fumehood apply --branch NAME --from ");
	else if (item->kind == WORK_BESIDE)
		buffer_add_text(out, "fumehood apply ");
	else
		return;
	quote_words(out, &item->name, 1);
}
