#include "core/workspace/attach.h"

#include "core/workspace/secret_sources.h"
#include "core/workspace/snapshot_cache.h"
#include "core/workspace/sync.h"

int workspace_attach(const struct session *session, struct setup_record *setup,
		     struct survey *survey, struct error *err)
{
	scoped_snapshot snapshot = { 0 };
	scoped_followed followed = { 0 };
	scoped_fd int lock = -1;

	if (snapshot_take(&snapshot, survey, &lock, session->workspace, &setup->rules, err) < 0)
		return -1;
	free(setup->snapshot);
	setup->snapshot = xstrdup(snapshot.id);
	for (size_t i = 0; i < survey->repo_count; i++)
		if (!survey->repos[i]->is_plain)
			followed_update(&followed, survey->repos[i]);
	if (known_list_survey(session, survey, err) < 0 ||
	    sync_take_rules(session, survey, err) < 0 || followed_save(&followed, session, err) < 0)
		return -1;
	return setup_record_save(setup, session, err);
}
