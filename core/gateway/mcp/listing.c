#include "core/gateway/mcp/listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/gateway/mcp/content_scan.h"

#define FETCH_TIMEOUT_MS 20000 /* For all pages. Clients commonly give a call 60 seconds. */

static const char *const tool_keys[] = { "name",	"title",	"description",
					 "inputSchema", "outputSchema", "annotations",
					 NULL };

/* A client that ignores case could show the model another text than the one that is pinned. */
static int check_keys(struct json_span tools, struct error *err)
{
	struct json_cursor item = json_span_enter(tools);
	struct json_span found[ARRAY_SIZE(tool_keys)];

	while (json_cursor_next(&item))
		if (mcp_members(item.value, tool_keys, found, err) < 0)
			return -1;
	return 0;
}

/* The definition is NULL if it is not to be stored. */
static void take_tool(struct mcp_channel *channel, struct json_span text, const json_t *definition)
{
	scoped_free char *name = json_span_copy(json_span_member(text, "name"));
	const char *found = mcp_scan_definition(channel->filter->service, text);
	struct mcp_report finding = { .kind = MCP_FINDING, .finding = MCP_FOUND_IN_DEFINITION };

	/* Any other tool cannot be called. */
	if (name && strlen(name) <= MCP_NAME_MAX) {
		if (definition)
			mcp_tools_add(&channel->filter->tools, name, definition);
		finding.tool = name;
	}
	if (found)
		mcp_report(channel, finding, found);
}

int mcp_listing_take(struct mcp_channel *channel, struct json_span tools, enum mcp_asker asker,
		     bool is_next_page, struct error *err)
{
	struct mcp_tools *known = &channel->filter->tools;
	struct json_cursor item = json_span_enter(tools);
	const struct mcp_report listed = { .kind = MCP_LISTED,
					   .is_fetched = asker == ASKED_BY_FILTER };
	const bool is_stored = asker != ASKED_BY_NOBODY;
	scoped_json *loaded = NULL;
	scoped_free char *body = NULL;

	if (json_span_kind(tools) != JSON_KIND_ARRAY)
		return error_set(err, "has no array of tools");
	if (check_keys(tools, err) < 0)
		return -1;
	loaded = tools.length <= MCP_BODY_MAX ? json_span_load(tools) : NULL;
	body = json_dumps(loaded, JSON_COMPACT);
	if (!body || strlen(body) > MCP_BODY_MAX)
		return error_set(err, "has a list of tools of over %d MiB or %d values",
				 MCP_BODY_MAX >> 20, JSON_LOAD_VALUES_MAX);
	known->listing += is_stored && !is_next_page;
	mcp_report(channel, listed, body);
	for (size_t i = 0; json_cursor_next(&item); i++)
		take_tool(channel, item.value, is_stored ? json_array_get(loaded, i) : NULL);
	return 0;
}

void mcp_listing_fetch(struct mcp_request *call, struct json_span cursor,
		       event_callback_fn on_timeout)
{
	struct mcp_channel *channel = call->channel;
	struct mcp_filter *filter = channel->filter;
	scoped_buffer request = { 0 };

	if (!channel->fetch_timer) {
		channel->fetch_timer = evtimer_new(filter->service->loop, on_timeout, channel);
		loop_soon(channel->fetch_timer, FETCH_TIMEOUT_MS);
	}
	snprintf(channel->fetch_id, sizeof(channel->fetch_id), "%s%" PRIu64, filter->own_id_start,
		 ++filter->own_ids);
	mcp_add_list_request(&request, channel->fetch_id, call->held.params, cursor);
	mcp_output(channel, MCP_SERVER, MCP_FETCH, &request);
}

void mcp_listing_stop(struct mcp_channel *channel)
{
	loop_drop(&channel->fetch_timer);
	channel->fetched_pages = 0;
}

bool mcp_listing_owns_id(const struct mcp_filter *filter, struct json_span id)
{
	scoped_free char *text = json_span_copy(id);

	return text && text_starts(text, filter->own_id_start);
}

struct mcp_channel *mcp_listing_find_fetch(const struct mcp_filter *filter, struct json_span id)
{
	struct mcp_channel *channel;

	for (channel = LIST_FIRST(&filter->channels); channel; channel = LIST_NEXT(channel, link))
		if (channel->fetch_timer && json_span_is(id, channel->fetch_id))
			return channel;
	return NULL;
}
