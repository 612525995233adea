#include "core/net/mcp_servers.h"

#include "tests/unit/unit.h"

static void add_local(struct mcp_server_list *list, enum mcp_server_origin origin,
		      const char *command, const char *variables)
{
	scoped_strlist words = { 0 }, given = { 0 };

	strlist_split(&words, command, " ");
	strlist_split(&given, variables, " ");
	mcp_servers_add(
		list, &(struct mcp_server){ .origin = origin, .words = words, .variables = given });
}

static int find(const struct mcp_server_list *list, const char *command, const char *variables)
{
	scoped_strlist argv = { 0 }, environment = { 0 };

	strlist_split(&argv, command, " ");
	strlist_split(&environment, variables, " ");
	return mcp_servers_find_process(list, &argv, &environment, false);
}

TEST(a_pattern_stands_for_any_text)
{
	assert_true(mcp_text_matches("--key=" MCP_ANY, "--key="));
	assert_true(mcp_text_matches("a" MCP_ANY "b" MCP_ANY "b", "a-b-b-b"));
	assert_false(mcp_text_matches("ab" MCP_ANY "ba", "aba"));
	assert_false(mcp_text_matches("a*", "ab"));
}

TEST(a_command_finds_the_server_that_fits_best)
{
	scoped(mcp_servers_free) struct mcp_server_list list = { 0 };

	add_local(&list, MCP_FROM_USER, "npx db --key " MCP_ANY, "DB=test");
	add_local(&list, MCP_FROM_USER, "npx db --key " MCP_ANY, "DB=live");
	add_local(&list, MCP_FROM_PROJECT, "./own/npx db --key 1", NULL);
	add_local(&list, MCP_FROM_PROJECT, "npx db --key 12345", NULL);
	assert_int_equal(find(&list, "/usr/bin/npx db --key 2", NULL), 0);
	assert_int_equal(find(&list, "npx db --key 2", "A=1 DB=live"), 1);
	assert_int_equal(find(&list, "./own/npx db --key 1", NULL), 2);
	assert_int_equal(find(&list, "npx db --key 12345", NULL), 0);
	assert_int_equal(find(&list, "npx db", NULL), -1);
	assert_int_equal(find(&list, "", NULL), -1);
}

TEST(a_url_finds_its_server_in_any_spelling)
{
	scoped(mcp_servers_free) struct mcp_server_list list = { 0 };

	mcp_servers_add(&list, &(struct mcp_server){ .kind = MCP_SERVER_HTTP,
						     .host = "localhost",
						     .port = 81,
						     .path = "/" MCP_ANY "/mcp/" });
	assert_int_equal(mcp_servers_find_url(&list, "127.0.0.1", 81, "/key/mcp?a=/b"), 0);
	assert_int_equal(mcp_servers_find_url(&list, "localhost", 81, "//key/x/../%6dCP"), 0);
	assert_int_equal(mcp_servers_find_url(&list, "localhost", 81, NULL), 0);
	assert_int_equal(mcp_servers_find_url(&list, "localhost", 81, "/token"), -1);
	assert_int_equal(mcp_servers_find_url(&list, "localhost", 82, "/key/mcp"), -1);
}

RUN(CASE(a_pattern_stands_for_any_text), CASE(a_command_finds_the_server_that_fits_best),
    CASE(a_url_finds_its_server_in_any_spelling))
