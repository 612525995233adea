#include "core/workspace/attach.h"

#include "core/workspace/host_rules.h"
#include "core/workspace/snapshot_cache.h"
#include "core/workspace/sync_state.h"

int workspace_attach(const struct session *session, struct setup_record *setup,
		     struct host_scan *host_scan, struct error *err)
{
	scoped_snapshot snapshot = { 0 };
	scoped_sync_state followed = { 0 };
	scoped_fd int lock = -1;

	if (snapshot_take(&snapshot, host_scan, &lock, session->workspace, &setup->rules, err) < 0)
		return -1;
	schema_set_text(&setup->snapshot, snapshot.id);
	for (size_t i = 0; i < host_scan->repo_count; i++)
		if (!host_scan->repos[i]->is_plain)
			sync_state_update(&followed, host_scan->repos[i]);
	if (host_rules_save_secret_sources(session, host_scan, err) < 0 ||
	    host_rules_save_hidden(session, host_scan, err) < 0 ||
	    host_rules_save_ignored(session, host_scan, err) < 0 ||
	    sync_state_save(&followed, session, err) < 0)
		return -1;
	return setup_record_save(setup, session, err);
}
