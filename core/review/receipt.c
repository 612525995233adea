#include "core/review/receipt.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "core/base/account.h"
#include "core/base/clock.h"
#include "core/git/settings.h"
#include "core/journal/chain.h"
#include "core/store/places.h"

#define RECEIPTS_LOG "receipts.jsonl"

char *receipt_person(const struct session *session)
{
	const char *workspace = session->lacks_workspace ? NULL : session->workspace;
	scoped_git_settings settings = { 0 };
	scoped_free char *name = NULL, *email = NULL;
	struct error unused;
	const char *user = account_own()->name;
	struct buffer person = { 0 };
	struct utsname machine;

	git_settings_load(&settings, workspace, &unused);
	name = git_settings_get(&settings, "user.name");
	email = git_settings_get(&settings, "user.email");
	uname(&machine);
	if (name)
		buffer_printf(&person, "%s ", name);
	if (email)
		buffer_printf(&person, "<%s> ", email);
	buffer_add_text(&person, name || email ? "(" : "");
	if (user)
		buffer_add_text(&person, user);
	else
		buffer_printf(&person, "uid %u", getuid());
	buffer_printf(&person, " on %s%s", machine.nodename, name || email ? ")" : "");
	return buffer_take(&person);
}

static void add_history(json_t *fields, const struct chain *chain)
{
	scoped_strlist policies = { 0 };

	for (size_t i = 0; i < json_array_size(chain->policies); i++) {
		const char *digest = field_text(json_array_get(chain->policies, i), "sha256");

		if (!strlist_has(&policies, digest))
			strlist_add(&policies, digest);
	}
	field_set_list(fields, "policies", &policies);
	json_object_set_new(fields, "journal",
			    json_pack("{sI ss sb}", "seq", (json_int_t)chain->events, "hash",
				      chain->head.hex, "intact", !chain->problem));
}

int receipt_file(const struct session *session, const char *type, json_t *fields, struct error *err)
{
	scoped_free char *person = receipt_person(session);
	scoped_fd int dir = place_open_workspace_state(session->workspace, err);
	scoped_chain chain = { 0 };
	char time[32];
	scoped_json *receipt = json_pack("{ss ss ss}", "time", clock_format(time, clock_now()),
					 "type", type, "session", session->id);

	if (dir < 0 || chain_follow(&chain, session->dir, err) < 0)
		return -1;
	field_set_text(fields, "approver", person);
	field_set_text(fields, "workspace", session->workspace);
	field_set_text(fields, "pack", session->pack);
	field_set_list(fields, "profiles", &session->profiles);
	add_history(fields, &chain);
	json_object_update_missing(receipt, fields);
	return json_log_add(dir, RECEIPTS_LOG, receipt, err);
}

int receipts_read(const char *workspace, json_visit_fn *visit, void *context, struct error *err)
{
	scoped_fd int dir = place_open_workspace_state(workspace, err);

	return dir < 0 ? -1 : json_log_read(dir, RECEIPTS_LOG, NULL, visit, context, err);
}
