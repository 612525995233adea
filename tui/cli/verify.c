#include "core/pack/manifest.h"
#include "core/pack/unpacked.h"
#include "tui/cli/command.h"

struct outcome {
	struct verification found;
	char *summary;
	json_t *manifest; /* NULL for a session. */
};

static const char *const signing_names[] = { "none", "broken", "unknown", "trusted", "unchecked" };

static void outcome_free(struct outcome *outcome)
{
	verification_free(&outcome->found);
	free(outcome->summary);
	json_decref(outcome->manifest);
}

static int check_pack(struct outcome *outcome, const struct invocation *call, struct error *err)
{
	scoped_temp_pack temp = TEMP_PACK_INIT;

	outcome->found.signers = cli_value(call, "signers");
	if (temp_pack_open(&temp, cli_value(call, "session"), &outcome->found, err) < 0)
		return -1;
	return (outcome->manifest = json_read(temp.dir, PACK_MANIFEST, err)) ? 0 : -1;
}

static void print_as_json(const struct outcome *outcome)
{
	const struct verification *found = &outcome->found;
	const struct chain *chain = &found->chain;
	scoped_json *json = json_pack("{sb sI ss sb sb}", "intact", !found->problem, "events",
				      (json_int_t)chain->events, "hash", chain->head.hex, "torn",
				      chain->torn, "redacted", chain->redaction != NULL);

	field_set_text(json, "summary", outcome->summary);
	field_set_text(json, "problem", found->problem);
	field_set_text(json, "file", found->file);
	if (chain->first_bad)
		field_set_number(json, "event", chain->first_bad);
	field_set_list(json, "remarks", &found->remarks);
	if (outcome->manifest) {
		const struct signature *signature = &outcome->found.signature;

		json_object_set(json, "commit", json_object_get(outcome->manifest, "commit"));
		field_set_text(json, "signature", signing_names[signature->state]);
		field_set_text(json, "key", *signature->key ? signature->key : NULL);
		field_set_text(json, "signer",
			       signature->state == SIGNING_TRUSTED ? signature->signer : NULL);
	}
	print_json(json);
}

static void print_pack(const struct outcome *outcome)
{
	const struct signature *signature = &outcome->found.signature;

	if (*field_text(outcome->manifest, "commit"))
		print_line("commit     %s", field_text(outcome->manifest, "commit"));
	if (signature->state == SIGNING_TRUSTED)
		print_line("signature  good, by %s, with the %s", signature->signer,
			   signature->key);
	else if (signature->state == SIGNING_UNKNOWN_KEY)
		print_line("signature  by an unknown signer, with the %s; --signers says whom you "
			   "trust",
			   signature->key);
	else
		print_line("signature  %s", signing_names[signature->state]);
}

static void print_intact(const struct outcome *outcome)
{
	const struct verification *found = &outcome->found;
	const struct chain *chain = &found->chain;

	print_line("result     it %s", outcome->summary);
	print_line("intact     %jd events, the recording, and %zu saved file%s",
		   (intmax_t)chain->events, found->blobs, plural(found->blobs));
	print_line("hash       %s", chain->head.hex);
	if (chain->found)
		print_line("matches    your hash is that of event %jd, and %jd later event%s not "
			   "covered by it",
			   (intmax_t)chain->found, (intmax_t)(chain->events - chain->found),
			   chain->events - chain->found == 1 ? " is" : "s are");
	if (outcome->manifest)
		print_pack(outcome);
	for (size_t i = 0; i < found->remarks.count; i++)
		print_line("note       %s", found->remarks.items[i]);
	if (!chain->found && outcome->found.signature.state != SIGNING_TRUSTED)
		print_line("note       authenticity was not checked; pass --hash HASH%s",
			   outcome->manifest ? " or --signers FILE" : "");
}

static int verify(struct invocation *call, struct error *err)
{
	scoped(outcome_free) struct outcome outcome = { .found.chain.sought =
								cli_value(call, "hash") };
	scoped_session *session = NULL;

	if (cli_flag(call, "hash") && !hash_is_digest(cli_value(call, "hash")))
		return cli_usage_error(
			call, err, "--hash takes the 64 hex digits that a run prints as it ends");
	if (cli_flag(call, "signers") && !cli_names_pack(call))
		return cli_usage_error(call, err,
				       "only a pack has a signature; name one with -s ./FILE");
	if (cli_names_pack(call) ? check_pack(&outcome, call, err) < 0
				 : cli_session(call, false, &session, err) < 0 ||
					   verify_session(&outcome.found, session, err) < 0)
		return -1;
	outcome.summary = verification_summary(&outcome.found);
	if (cli_flag(call, "json"))
		print_as_json(&outcome);
	else if (outcome.found.problem)
		print_line("FAILED     it %s", outcome.summary);
	else
		print_intact(&outcome);
	return outcome.found.problem ? EXIT_FAILURE : 0;
}

const struct subcommand command_verify = {
	.name = "verify",
	.usage = "[--hash HASH] [--signers FILE] [--json]",
	.summary = "Check that a session or a pack is unmodified",
	.details = "It names the first modified event or file, and then exits 1.",
	.options = OPTIONS(
		{ "hash", 0, "HASH", "the journal must have this hash, which a run printed" },
		{ "signers", 0, "FILE", "a pack must be signed by one of these SSH keys" },
		OPTION_JSON),
	.flags = READS_PACK,
	.run = verify,
};
