#include "core/detect/learned_access.h"

#include "core/policy/glob.h"

static void add(struct learned_access *access, const char *kind, const char *what)
{
	scoped_buffer pattern = { 0 };

	if (text_equal(kind, "read")) {
		strlist_add_once(&access->read, what);
	} else if (text_equal(kind, "forward")) {
		strlist_add_once(&access->ports, what);
	} else if (text_equal(kind, "reveal")) {
		buffer_add_text(&pattern, "!/");
		glob_add_literal(&pattern, what);
		strlist_add_once(&access->shown, pattern.data);
	}
}

void learned_access_add(struct learned_access *access, const struct journal_event *event)
{
	if (event->type == EVENT_GRANT)
		add(access, event->grant.kind, event->grant.what);
	if (event->type == EVENT_SOCKET && !event->socket.error)
		strlist_add_once(&access->sockets, event->socket.path);
	for (size_t i = 0; event->type == EVENT_START && i < event->start.grants.count; i++)
		if (text_equal(event->start.grants.items[i].kind, "device"))
			strlist_add_once(&access->devices, event->start.grants.items[i].what);
}

void learned_access_free(struct learned_access *access)
{
	strlist_free(&access->read);
	strlist_free(&access->ports);
	strlist_free(&access->devices);
	strlist_free(&access->sockets);
	strlist_free(&access->shown);
}
