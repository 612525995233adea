#include "core/store/grant_log.h"

#include "core/store/parts.h"

const char *const grant_kind_names[] = { "read", "forward", "reveal", NULL };

SCHEMA_DEFINE(session_grant, GRANT_RECORD_FIELDS)

struct session_grant *grant_list_find(const struct session_grant_list *list, enum grant_kind kind,
				      const char *what)
{
	array_foreach(struct session_grant, grant, list->items, list->count)
		if (grant->kind == kind && text_equal(grant->what, what))
			return grant;
	return NULL;
}

void grant_list_put(struct session_grant_list *list, const struct session_grant *grant)
{
	struct session_grant *known = grant_list_find(list, grant->kind, grant->what);

	if (known)
		known->is_offer &= grant->is_offer;
	else
		schema_copy(session_grant_schema(), array_push(list->items, list->count), grant);
}

void grant_list_free(struct session_grant_list *list)
{
	array_foreach(struct session_grant, grant, list->items, list->count)
		schema_free(session_grant_schema(), grant);
	free(list->items);
	*list = (struct session_grant_list){ 0 };
}

static int read_line(void *list, const json_t *line, struct error *err)
{
	struct session_grant grant;

	if (text_index(grant_kind_names, field_text(line, "kind")) < 0 ||
	    !*field_text(line, "what"))
		return error_set(err, "it does not say what is granted");
	schema_from_json(session_grant_schema(), &grant, line);
	grant_list_put(list, &grant);
	schema_free(session_grant_schema(), &grant);
	return 0;
}

/* A pack is untrusted, so it grants nothing. */
int grant_log_read(struct session_grant_list *list, const struct session *session,
		   struct error *err)
{
	return session->pack ? 0
			     : json_log_read(session->dir, GRANTS_LOG, NULL, read_line, list, err);
}

int grant_log_list(struct strlist *out, const struct session *session, enum grant_kind kind,
		   struct error *err)
{
	scoped_grant_list all = { 0 };

	if (grant_log_read(&all, session_whole(session), err) < 0)
		return -1;
	array_foreach(const struct session_grant, grant, all.items, all.count) {
		const char *inner;

		if (grant->kind == kind && !grant->is_offer &&
		    part_locate(session_whole(session), grant->what, &inner) == session)
			strlist_add_once(out, inner);
	}
	return 0;
}

int grant_log_add(const struct session *session, const struct session_grant *grant,
		  struct error *err)
{
	scoped_json *line = schema_to_json(session_grant_schema(), grant, json_object());

	return json_log_add(session->dir, GRANTS_LOG, line, err);
}
