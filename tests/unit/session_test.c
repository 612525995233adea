#include "core/gateway/refusal.h"
#include "core/ipc/wire.h"
#include "core/sandbox/planner.h"
#include "core/supervisor/host_names.h"
#include "tests/unit/unit.h"

TEST(frames_come_whole_or_not_at_all)
{
	scoped_wire wire = WIRE_INIT;
	struct frame frame;

	wire_add(&wire, FRAME_OUTPUT, "a\0b", 3);
	for (size_t i = 0; i < wire.out.length; i++) {
		assert_int_equal(wire_next(&wire, &frame), 0);
		buffer_add_byte(&wire.in, wire.out.data[i]);
	}
	assert_int_equal(wire_next(&wire, &frame), 1);
	assert_memory_equal(frame.data, "a\0b", 3);
	buffer_add(&wire.in, "\1\xff\xff\xff\xff", 5);
	assert_int_equal(wire_next(&wire, &frame), -1);
}

TEST(a_placeholder_stands_for_one_name)
{
	struct host_names names = { 0 };
	char host[HOST_MAX + 1];
	bool is_new;
	uint32_t first = host_names_assign(&names, "a.test", &is_new);
	struct in6_addr address = address_from_ipv4(host_names_assign(&names, "b.test", &is_new));

	assert_int_equal(host_names_assign(&names, "a.test", &is_new), first);
	assert_false(is_new);
	host_names_lookup(&names, &address, host);
	assert_string_equal(host, "b.test");
	address = address_from_ipv4(0xc0000201);
	host_names_lookup(&names, &address, host);
	assert_string_equal(host, "192.0.2.1");
	host_names_free(&names);
}

TEST(a_refusal_speaks_the_clients_protocol)
{
	scoped_buffer http = { 0 };
	scoped_buffer tls = { 0 };
	scoped_buffer other = { 0 };

	refusal_compose(&http, "GET / HTTP/1.1\r\n", 16, 403, "because");
	refusal_compose(&tls, "\x16\x03\x01\x02\x00", 5, 403, "because");
	refusal_compose(&other, "\0\0\0\x08", 4, 403, "because");
	assert_has(buffer_text(&http), "HTTP/1.1 403");
	assert_has(buffer_text(&http), "\r\n\r\nbecause");
	assert_int_equal(*buffer_text(&tls), 0x15);
	assert_int_equal(other.length, 0);
}

TEST(no_plan_reaches_our_state)
{
	const struct jail_places places = { "/home/u/.local", "/home/u",
					    "/home/u/.local/state/fumehood",
					    "/home/u/.config/fumehood" };
	scoped(plan_free) struct mount_plan plan = { 0 };
	struct error err;

	assert_int_equal(plan_begin(&plan, &places, &err), -1);
	assert_has(err.message, "state");
}

RUN(CASE(frames_come_whole_or_not_at_all), CASE(a_placeholder_stands_for_one_name),
    CASE(a_refusal_speaks_the_clients_protocol), CASE(no_plan_reaches_our_state))
