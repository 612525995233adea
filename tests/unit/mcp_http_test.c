#include "core/gateway/mcp/sse.h"
#include "core/supervisor/mcp_hosts.h"
#include "tests/unit/unit.h"

TEST(events_are_the_same_wherever_the_stream_is_cut)
{
	const char *stream =
		"\xef\xbb\xbf"
		"data: a\r\ndata\rdata:b\n: note\nid: 1\r\nother: x\r\n\r\ndata:  c\r\rdata: cut";

	for (size_t step = 1; step <= strlen(stream); step++) {
		scoped(sse_splitter_free) struct sse_splitter events = { 0 };
		scoped_buffer out = { 0 };

		for (size_t start = 0; start < strlen(stream); start += step) {
			scoped_buffer in = { 0 };
			enum sse_piece piece;
			size_t at = 0;

			buffer_add(&in, stream + start, strnlen(stream + start, step));
			while ((piece = sse_split(&events, &in, &at)) != SSE_MORE) {
				if (piece != SSE_EVENT)
					continue;
				sse_add_event(&out, buffer_text(&events.fields), events.data.data,
					      events.data.length);
				sse_clear_event(&events);
			}
		}
		assert_string_equal(out.data, "id: 1\ndata: a\ndata: \ndata: b\n\ndata:  c\n\n");
	}
}

static struct mcp_server servers[] = {
	{ "one", .identity = "", .origin = MCP_FROM_USER, .kind = MCP_SERVER_HTTP, .host = "a.org",
	  .port = 443, .path = "/one" },
	{ "two", .identity = "", .origin = MCP_FROM_USER, .kind = MCP_SERVER_HTTP, .host = "a.org",
	  .port = 443, .path = "/two" },
};

static bool is_routed(size_t count, const struct endpoint *at, const char *target, const char *name)
{
	const struct mcp_server_list list = { servers, count };
	const struct mcp_route route = mcp_hosts_route(&list, at, target);

	return text_equal(route.server, name);
}

TEST(an_odd_path_names_a_server_only_if_the_host_has_no_other)
{
	const struct endpoint at = { "a.org", 443 },
			      connectors = { "mcp-proxy.anthropic.com", 443 };

	assert_true(is_routed(1, &at, "/two/../%6fne", "one"));
	assert_true(is_routed(2, &at, "/two/?a=%20", "two"));
	assert_true(is_routed(2, &at, "/two/../one", ""));
	assert_true(is_routed(2, &at, "/three", ""));
	assert_true(is_routed(0, &connectors, "/v1/mcp/srv_1?a", "claude.ai@srv_1"));
	assert_true(is_routed(0, &connectors, "/v1/mcp/srv_1/../srv_2", ""));
}

TEST(an_added_server_gets_no_request_to_the_port_of_another)
{
	static const char *const paths[] = { "/one/", "/one;a", "/two" };
	const struct endpoint at = { "a.org", 443 };
	struct mcp_server both[] = { servers[1], servers[0] };

	both[0].is_added = true;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct mcp_route route;

		both[0].path = paths[i];
		route = mcp_hosts_route(&(struct mcp_server_list){ both, 2 }, &at, paths[i]);
		assert_string_equal(route.server, "one");
		route = mcp_hosts_route(&(struct mcp_server_list){ both, 1 }, &at, paths[i]);
		assert_string_equal(route.server, "two");
	}
}

TEST(an_address_is_known_once_its_name_is_resolved)
{
	const struct mcp_server_list list = { servers, 2 };
	const struct endpoint literal = { "192.0.2.1", 443 };
	struct mcp_server alias = { .is_added = true,
				    .kind = MCP_SERVER_HTTP,
				    .host = literal.host,
				    .port = 443,
				    .path = "/" };
	const struct mcp_server_list added = { &alias, 1 };
	const struct policy policy = { 0 };
	struct mcp_addresses known = { 0 };
	struct in6_addr address;
	struct endpoint name;

	assert_true(address_parse(&address, "192.0.2.1"));
	assert_false(mcp_addresses_find_missing(&known, &list, &policy, 80, &name));
	assert_true(mcp_addresses_find_missing(&known, &list, &policy, 443, &name));
	assert_string_equal(name.host, "a.org");
	mcp_addresses_add(&known, &name, &address, 1);
	assert_false(mcp_addresses_find_missing(&known, &list, &policy, 443, &name));
	assert_true(mcp_addresses_have(&known, &address, 1, 443));
	assert_false(mcp_addresses_have(&known, &address, 1, 80));
	assert_true(mcp_addresses_have_own(&known, &list, &policy, &address, 443));
	assert_false(mcp_hosts_may_be_alias(&list, &name));
	assert_true(mcp_hosts_may_be_alias(&added, &literal));
	assert_false(mcp_addresses_have_own(&known, &added, &policy, &address, 443));
	table_free(&known.pairs, NULL);
	table_free(&known.names, NULL);
	table_free(&known.addresses, NULL);
}

RUN(CASE(events_are_the_same_wherever_the_stream_is_cut),
    CASE(an_odd_path_names_a_server_only_if_the_host_has_no_other),
    CASE(an_added_server_gets_no_request_to_the_port_of_another),
    CASE(an_address_is_known_once_its_name_is_resolved))
