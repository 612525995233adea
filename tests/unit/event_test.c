#include "core/event/event.h"

#include "core/event/journal.h"
#include "tests/unit/unit.h"

/* Backticks stand for double quotes. */
static struct journal_event *parse(const char *text)
{
	scoped_free char *line = xstrdup(text);

	text_replace(&line, "`", "\"");
	return journal_event_parse(line, strlen(line));
}

/* A copy is written with every field that the original was read with, and no other. */
static void assert_round_trip(const struct journal_event *event)
{
	scoped_event *copy = journal_event_copy(event);
	scoped_json *written = journal_event_to_json(copy), *stored = json_deep_copy(event->json);
	scoped_free char *expected = NULL, *got = json_dumps(written, JSON_SORT_KEYS);

	json_object_del(stored, "prev");
	expected = json_dumps(stored, JSON_SORT_KEYS);
	assert_string_equal(got, expected);
}

TEST(every_type_of_event_survives_a_round_trip)
{
	/* clang-format off */
	static const char *const lines[] = {
		"{`type`:`start`,`format`:1,`session`:`s`,`workspace`:`/w`,`home`:`/h`,`argv`:[`sh`],`ask`:`wait`,"
		 "`grants`:[{`kind`:`read`,`what`:`/opt`}],`policy`:{`layers`:[]},`recorded_ms`:0,`solo`:true}",
		"{`type`:`limits`,`message`:`m`,`chosen`:false,"
		 "`in_force`:{`memory`:{`limit`:9,`by`:`cgroup`},`cpus`:{`limit`:1.5,`by`:`affinity`}}}",
		"{`type`:`notice`,`message`:`m`,`power_cut`:true}",
		"{`type`:`end`,`status`:0,`sealed`:[{`file`:`f`,`from`:0,`to`:0,`sha256`:`0a`}]}",
		"{`type`:`exec`,`pid`:2,`path`:`/bin/a`,`argv`:[`a`,`\\ufffd`],`argv_b64`:[`YQ==`,`/w==`],`label`:``,"
		 "`role`:`command`,`housekeeping`:true,`command`:null,`verdict`:`allow`,`by`:`guard`,`redacted`:true}",
		"{`type`:`check`,`outcome`:`differs`,`pid`:2,`command`:3,`ran`:`b`}",
		"{`type`:`exit`,`pid`:2,`status`:null}",
		"{`type`:`exit`,`pid`:2,`status`:0}",
		"{`type`:`write`,`path`:`a`,`op`:`create`,`command`:3,`verdict`:`deny`,`by`:`user`,`note`:`no`,`prompt`:4}",
		"{`type`:`read`,`path`:`a`,`op`:`read`,`command`:3,`verdict`:`allow`,`by`:`default`}",
		"{`type`:`read`,`decoy`:true,`path`:`/h/.netrc`}",
		"{`type`:`change`,`count`:1,`paths`:[`a`]}",
		"{`type`:`dns`,`host`:`a.org`}",
		"{`type`:`connect`,`host`:`a`,`port`:53,`protocol`:`udp`,`command`:null,`verdict`:`deny`,`by`:`guard`}",
		"{`type`:`request`,`host`:`a`,`port`:1,`method`:`GET`,`path`:`/`,`connection`:5,`credential`:`c`,"
		 "`command`:3,`verdict`:`allow`,`by`:`cover`}",
		"{`type`:`http`,`host`:`a`,`port`:1,`method`:`GET`,`path`:`/`,`connection`:5,`request`:6,`status`:null,"
		 "`masked`:[`k`],`command`:3,`verdict`:`allow`,`by`:`cover`}",
		"{`type`:`listen`,`port`:80,`pid`:2,`command`:0}",
		"{`type`:`publish`,`port`:80}",
		"{`type`:`publish`,`port`:80,`host_port`:8080}",
		"{`type`:`unpublish`,`port`:80}",
		"{`type`:`socket`,`path`:`/run/s`,`pid`:2,`command`:3,`error`:`e`}",
		"{`type`:`offer`,`kind`:`read`,`what`:`/srv`}",
		"{`type`:`grant`,`kind`:`forward`,`what`:`80`}",
		"{`type`:`inbound`,`port`:80}",
		"{`type`:`refresh`,`credential`:`c`}",
		"{`type`:`traffic`,`host`:`a`,`port`:1,`connection`:5,`sent`:0,`received`:7}",
		"{`type`:`prompt`,`action`:`connect`,`host`:`a`,`port`:1,`command`:3,`by`:`default`,`patterns`:[]}",
		"{`type`:`answer`,`scope`:`session`,`verdict`:`mask`,`by`:`user`,`prompt`:4}",
		"{`type`:`escalate`,`prompt`:4,`origin`:`a:2`,`why`:`it said ask`,`unattended`:true}",
		"{`type`:`revoke`,`action`:`exec`,`verdict`:`allow`,`match`:`a *`,`scope`:`always`}",
		"{`type`:`sign`,`purpose`:`login`,`account`:`git`,`hosts`:[`a.org`],`host_key`:`h`,`key`:`k`,"
		 "`command`:3,`verdict`:`allow`,`by`:`user`}",
		"{`type`:`mcp`,`operation`:`call`,`server`:`s`,`tool`:`t`,`arguments`:{`a`:[1]},`command`:3,"
		 "`verdict`:`allow`,`by`:`user`}",
		"{`type`:`mcp_result`,`call`:4,`server`:`s`,`bytes`:2,`duration_ms`:0,`error`:true,`text`:`no`}",
		"{`type`:`mcp_tools`,`server`:`s`,`tools`:[`t`]}",
		"{`type`:`mcp_change`,`server`:`s`,`tool`:`t`,`pinned`:{`a`:1},`definition`:{`a`:2}}",
		"{`type`:`mcp_finding`,`server`:`s`,`tool`:`t`,`message`:`m`}",
		"{`type`:`mcp_error`,`server`:`s`,`message`:`m`}",
		"{`type`:`pause`}",
		"{`type`:`unpause`}",
		"{`type`:`alert`,`kind`:`k`,`severity`:`low`,`message`:`m`,`events`:[1,2],`response`:`stop`}",
		"{`type`:`repeat`,`alert`:8,`count`:2,`events`:[]}",
		"{`type`:`relax`}",
		"{`type`:`refused`,`call`:`mount`,`pid`:2,`command`:0}",
		"{`type`:`usage`,`cpu_ms`:0,`memory`:1,`processes`:2}",
		"{`type`:`message`,`role`:`reply`,`host`:`a`,`connection`:5,`length`:0,`input_tokens`:0,`text`:``}",
		"{`type`:`checkpoint`,`id`:1,`command`:null,`command_line`:`l`,`files`:0,`ignored`:0,`too_large`:0}",
		"{`type`:`sync`,`files`:0,`paths`:[],`commit`:`0a`,`rebased`:0,`dropped`:0}",
		"{`type`:`apply`,`export`:1,`paths`:[`a`],`hunks`:[`h`],`lines`:{`h`:`yn`},`approver`:`me`,"
		 "`profiles`:[],`policies`:[`0a`],`journal`:{`seq`:9,`hash`:`0a`,`intact`:false}}",
		"{`type`:`fork`,`origin`:`0a1b2c3d`,`name`:`first`,`checkpoint`:0,`events`:7}",
		"{`type`:`try`,`argv`:[`make`],`status`:null,`duration_ms`:5,`hunks`:0,`base`:`0a`,`accepted`:`0b`,"
		 "`denials`:1,`alerts`:0,`incidents`:[`i`],`output`:`o`}",
		"{`type`:`undo`,`export`:1,`branch`:`b`,`commit`:`0a`,`commits`:1}",
		"{`type`:`take`,`from`:`0123abcd`,`checkpoint`:1,`paths`:[`a`],`hunks`:[`h`]}",
		"{`type`:`revert`,`checkpoint`:1,`paths`:[`a`],`hunks`:[`h`]}",
		"{`type`:`feedback`,`notes`:[9],`rejections`:[`h`],`pasted`:true}",
		"{`type`:`image`,`path`:`/run/a.png`,`size`:8,`sha256`:`0a`}",
		"{`type`:`note`,`event`:3,`text`:`t`,`author`:`me`}",
		"{`type`:`review`,`verdict`:`comment`,`reviewer`:`me`,`signature`:`none`,`packed`:3,"
		 "`accepted`:{`h`:`y`},`replaces`:[9]}",
		"{`type`:`image`,`path`:`/run/a.png`,`size`:9,`sha256`:`0a`}",
		"{`type`:`redact`,`secrets`:0,`original`:`0a`}",
	};
	/* clang-format on */
	bool is_covered[EVENT_TYPE_COUNT] = { false };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		scoped_event *event = parse(lines[i]);

		assert_non_null(event);
		assert_round_trip(event);
		is_covered[event->type] = true;
	}
	for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++)
		assert_int_equal(is_covered[type], type != EVENT_UNKNOWN);
}

/* Later releases always write some fields that an earlier one lacked, but lose none. */
static void assert_journal_is_understood(int dir)
{
	struct error err;
	scoped_journal_walk walk = journal_walk(dir, &err);

	while (journal_step(&walk)) {
		scoped_json *written = journal_event_to_json(walk.event);
		const char *key;
		json_t *value;

		assert_int_not_equal(walk.event->type, EVENT_UNKNOWN);
		json_object_foreach(walk.event->json, key, value) {
			if (!text_equal(key, "prev") &&
			    !json_equal(value, json_object_get(written, key)))
				fail_msg("'%s' changed in %s", key, walk.line);
		}
	}
	assert_int_equal(walk.result, 0);
	assert_true(walk.count > 5);
}

TEST(the_journals_of_earlier_releases_lose_no_field)
{
	scoped_fd int first = open("tests/formats/1/session", O_PATH | O_DIRECTORY);
	scoped_fd int second = scratch_directory();
	scoped_fd int copy = openat(second, JOURNAL_FILE, O_WRONLY | O_CREAT, 0600);
	/* NOLINTNEXTLINE(cert-env33-c): the command is a constant. */
	FILE *tar = popen(
		"tar -xzOf tests/formats/2/session.tar.gz --wildcards '*/" JOURNAL_FILE "'", "r");
	scoped_buffer text = { 0 };

	assert_int_equal(file_read_all(fileno(tar), &text, JSON_FILE_MAX), 0);
	assert_int_equal(pclose(tar), 0);
	assert_int_equal(file_write_all(copy, text.data, text.length), 0);
	assert_journal_is_understood(first);
	assert_journal_is_understood(second);
}

TEST(what_is_unknown_or_mistyped_is_skipped)
{
	scoped_event *future = parse("{`type`:`future`,`seq`:3,`pid`:1}");
	scoped_event *prompt = parse("{`type`:`prompt`,`action`:`future`}");
	scoped_event *http = parse("{`type`:`http`,`host`:7,`port`:`80`,`masked`:{},`future`:1}");

	assert_int_equal(future->type, EVENT_UNKNOWN);
	assert_int_equal(future->seq, 3);
	assert_string_equal(journal_event_name(future), "future");
	assert_int_equal(prompt->type, EVENT_UNKNOWN);
	assert_string_equal(http->action.net.host, "");
	assert_string_equal(http->action.net.method, "");
	assert_int_equal(http->action.net.port, 0);
	assert_false(journal_event_is_allowed(http));
	assert_null(parse("[1]"));
}

TEST(a_path_with_a_secret_is_withheld_and_still_tells_prompts_apart)
{
	struct action action = {
		ACTION_HTTP,
		.net = { .host = "a", .method = "GET", .path = "/key", .path_is_secret = true }
	};
	const struct journal_event event =
		journal_event_of_action(&action, &(struct decision){ 0 });
	const struct digest first = action_identity(&action);
	struct digest second;

	assert_string_equal(event.action.net.path, "/(withheld)");
	action.net.path = "/other-key";
	second = action_identity(&action);
	assert_string_not_equal(first.hex, second.hex);
}

RUN(CASE(every_type_of_event_survives_a_round_trip),
    CASE(the_journals_of_earlier_releases_lose_no_field),
    CASE(what_is_unknown_or_mistyped_is_skipped),
    CASE(a_path_with_a_secret_is_withheld_and_still_tells_prompts_apart))
