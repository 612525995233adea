/* The commands that write a reviewer's file, and load one. */
#include "core/event/reviewers.h"
#include "core/pack/reviewing.h"
#include "core/session/load_review.h"
#include "tui/cli/pack.h"

static int verdict(struct invocation *call, struct error *err)
{
	const char *path = call->operands.items[0];
	scoped_free char *key = NULL, *contents = NULL;
	scoped_review_file file = { 0 };

	if (!cli_names_pack(call))
		return cli_usage_error(call, err,
				       "a verdict is on a pack; name one with -s ./FILE");
	if (cli_check_signed_output(call, path, &key, err) < 0 ||
	    cli_open_session(call, false, err) < 0 ||
	    reviewing_gather(&file, call->session, text_index(review_verdict_names, call->verb),
			     cli_value(call, "message"), err) < 0 ||
	    review_file_write(&file, path, key, err) < 0)
		return -1;
	contents = reviewing_count(&file);
	say("wrote %s, %s: %s, with %s", path, key ? "signed" : "unsigned",
	    review_verdict_phrase(file.verdict), contents);
	say("the pack's author loads it with: fumehood load-review %s", path);
	return 0;
}

const struct subcommand command_verdict = {
	.name = "verdict",
	.usage = "approve|changes|comment [-m TEXT] [--sign] [--key FILE] [--force] FILE",
	.summary = "Write your verdict, marks and notes on a pack into a file",
	.details = "Name the pack with -s ./PACK. Its author loads the file with 'load-review'.",
	.options = OPTIONS({ "message", 'm', "TEXT", "a summary of your review" },
			   { "sign", 0, NULL, "sign it with your SSH key" },
			   { "key", 0, "FILE", "sign it with the key in that file" },
			   { "force", 'f', NULL, "replace FILE if it exists" }),
	.verbs = "approve|changes|comment",
	.operands_min = 1,
	.operands_max = 1,
	.flags = COMPARES_PACK,
	.run = verdict,
};

static int load_review(struct invocation *call, struct error *err)
{
	scoped_review_loading result = { 0 };

	if (cli_open_session(call, true, err) < 0 ||
	    review_load(&result, call->session, call->operands.items[0], cli_value(call, "signers"),
			err) < 0)
		return -1;
	print_line("%s", result.verdict);
	if (result.was_loaded)
		say("that review was loaded before, so nothing was added");
	else
		say("loaded %s%s", result.contents,
		    result.replaces_older ? ", in place of that reviewer's earlier file" : "");
	if (result.unknown_key)
		say("it is signed with the %s, which your allowed_signers does not list",
		    result.unknown_key);
	return 0;
}

const struct subcommand command_load_review = {
	.name = "load-review",
	.usage = "[--signers FILE] FILE",
	.summary = "Load a reviewer's verdict and notes into the session",
	.details = "The file must be for a pack that was made from the session. Your own marks do "
		   "not\nchange.",
	.options = OPTIONS({ "signers", 0, "FILE", "it must be signed by one of these SSH keys" }),
	.operands_min = 1,
	.operands_max = 1,
	.flags = COMPARES_PACK,
	.run = load_review,
};
