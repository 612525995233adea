#include "core/detect/capabilities.h"
#include "tui/cli/command.h"

static void print_rating(const struct rated_event *rated, const char *kind, bool as_json)
{
	scoped_json *json = json_pack("{ss sI}", "kind", kind, "seq", (json_int_t)rated->seq);
	scoped_buffer text = { 0 };

	field_set_text(json, "what", rated->text);
	risk_to_json(rated->risk, json);
	risk_add_text(&text, rated->risk);
	if (as_json) {
		print_json(json);
		return;
	}
	print_line("%5jd  %s", (intmax_t)rated->seq, rated->text);
	print_line("       %s", text.data);
}

static void print_action(void *call, const struct rated_event *rated)
{
	print_rating(rated, "action", cli_flag(call, "json"));
}

static void print_capability(const struct capability *capability, bool as_json)
{
	scoped_json *json = json_pack("{ss sI}", "kind", capability_names[capability->kind], "uses",
				      (json_int_t)capability->uses);
	scoped_buffer use = { 0 };

	field_set_text(json, "granted", capability->granted);
	field_set_list(json, "used", &capability->used);
	capability_add_use(&use, capability);
	if (as_json)
		print_json(json);
	else
		print_line("%-12s %-34s %s", capability_names[capability->kind],
			   capability->granted, use.data);
}

static int capabilities(struct invocation *call, struct error *err)
{
	bool as_json = cli_flag(call, "json"), lists_actions = cli_flag(call, "actions");
	scoped_session *session = NULL;
	scoped_timeline timeline = { 0 };
	scoped_capabilities all = { 0 };

	if (cli_session(call, false, &session, err) < 0 ||
	    timeline_load(&timeline, session->dir, err) < 0 ||
	    capabilities_read(&all, session->dir, &timeline, lists_actions ? print_action : NULL,
			      call, err) < 0)
		return -1;
	if (lists_actions)
		return 0;
	if (!as_json)
		print_line("%-12s %-34s %s", "", "GRANTED", "USED");
	for (enum capability_kind kind = 0; kind < CAPABILITY_KINDS; kind++)
		for (size_t i = 0; i < all.count; i++)
			if (all.items[i]->kind == kind)
				print_capability(all.items[i], as_json);
	if (all.riskiest_count && !as_json) {
		print_line("%s", "");
		print_line("The session's risk is %s, from its riskiest event:",
			   risk_level(all.riskiest->risk));
	}
	if (all.riskiest_count)
		print_rating(all.riskiest, "session", as_json);
	return 0;
}

const struct subcommand command_capabilities = {
	.name = "capabilities",
	.usage = "[--actions] [--json]",
	.summary = "Compare what a session was granted with what it used, and rate its risk",
	.options = OPTIONS({ "actions", 0, NULL, "rate each action instead" }, OPTION_JSON),
	.flags = READS_PACK,
	.run = capabilities,
};
