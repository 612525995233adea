/* The commands that write a pack, and verify a pack or a session. */
#include "tui/cli/pack.h"

#include <sys/stat.h>

#include "core/pack/packing.h"
#include "core/pack/unpacked.h"
#include "core/review/apply_log.h"
#include "core/store/parts.h"

int cli_check_signed_output(const struct invocation *call, const char *file, char **key,
			    struct error *err)
{
	struct stat status;

	*key = xstrdup_or_null(cli_value(call, "key"));
	/* The user may have passed the key itself, so the error does not quote it. */
	if (*key && access(*key, R_OK) < 0)
		return error_errno(err,
				   "--key takes the path of a key's file, and that cannot be read");
	if (lstat(file, &status) == 0 && (!S_ISREG(status.st_mode) || !cli_flag(call, "force")))
		return error_set(err, "%s exists; choose another name%s", file,
				 S_ISREG(status.st_mode) ? ", or add --force" : "");
	if (!cli_flag(call, "sign") || *key)
		return 0;
	*key = signature_default_key(
		call->session ? part_settings_directory(call->session) : call->workspace, err);
	return *key ? 0 : -1;
}

/* Returns whether to redact, or -1. */
static int decide(const struct invocation *call, const struct pack_redactor *redaction,
		  struct error *err)
{
	char reply[16] = "";

	say_each("secret: ", &redaction->found);
	if (redaction->found.count == PACK_REDACT_LISTED_MAX)
		say("those are the first of %zu", redaction->count);
	if (!redaction->count || cli_flag(call, "redact") || cli_flag(call, "keep-secrets"))
		return redaction->count && cli_flag(call, "redact");
	if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
		fputs("Redact them, keep them, or write nothing? [r/k/N] ", stderr);
		if (fgets(reply, sizeof(reply), stdin) && (*reply == 'r' || *reply == 'k'))
			return *reply == 'r';
	}
	return error_set(
		err,
		"the session has secrets, so nothing was written; add --redact, or --keep-secrets");
}

static void report_result(const struct packing *packing, const char *file, bool redacted)
{
	const struct session *session = packing->session;

	if (redacted)
		say("the secrets are redacted, so the pack's journal hash and diff digest are its "
		    "own");
	if (packing->ignored)
		say("%zu ignored file%s left out", packing->ignored,
		    packing->ignored == 1 ? " is" : "s are");
	if (apply_log_last_number(session))
		say("what was applied already is in the pack's replay, but not in its diff");
	say("packed session %s, with %zu changed file%s; journal hash %s", session->id,
	    packing->changes, plural(packing->changes), packing->head.hex);
	say("to open it: fumehood replay -s %s%s", strchr(file, '/') ? "" : "./", file);
}

static int pack(struct invocation *call, struct error *err)
{
	const char *file = call->operands.items[0];
	scoped_free char *key = NULL;
	scoped_packing packing = { 0 };
	int redacts;

	if (cli_flag(call, "redact") && cli_flag(call, "keep-secrets"))
		return cli_usage_error(call, err, "give --redact or --keep-secrets, not both");
	if (cli_check_signed_output(call, file, &key, err) < 0 ||
	    cli_open_session(call, false, err) < 0 ||
	    packing_begin(&packing, call->session, err) < 0 ||
	    (redacts = decide(call, &packing.redaction, err)) < 0 ||
	    (redacts && packing_redact(&packing, err) < 0) ||
	    packing_write(&packing, file, key, err) < 0)
		return -1;
	report_result(&packing, file, redacts);
	return 0;
}

const struct subcommand command_pack = {
	.name = "pack",
	.usage = "[--redact | --keep-secrets] [--sign] [--key FILE] [--force] FILE",
	.summary = "Write a session into one file, for someone else to review",
	.details = "It lists the secrets that it finds, and writes nothing until you say what to "
		   "do with\n"
		   "them. Other commands open the file with -s ./FILE.",
	.options = OPTIONS({ "redact", 0, NULL, "take those secrets out" },
			   { "keep-secrets", 0, NULL, "leave them in" },
			   { "sign", 0, NULL, "sign it with your SSH key" },
			   { "key", 0, "FILE", "sign it with the key in that file" },
			   { "force", 'f', NULL, "replace FILE if it exists" }),
	.operands_min = 1,
	.operands_max = 1,
	.flags = READS_PACK | NEEDS_WORKSPACE,
	.run = pack,
};

static void print_verification_as_json(const struct verification *found, const char *summary)
{
	const struct chain *chain = &found->chain;
	scoped_json *json = json_pack("{sb sI ss sb sb}", "intact", !found->problem, "events",
				      (json_int_t)chain->events, "hash", chain->head.hex, "torn",
				      chain->torn, "redacted", chain->redaction != NULL);

	field_set_text(json, "summary", summary);
	field_set_text(json, "problem", found->problem);
	field_set_text(json, "file", found->file);
	if (chain->first_bad)
		field_set_number(json, "event", chain->first_bad);
	field_set_list(json, "remarks", &found->remarks);
	if (found->manifest) {
		const struct signature *signature = &found->signature;

		json_object_set(json, "commit", json_object_get(found->manifest, "commit"));
		field_set_text(json, "signature", signing_names[signature->state]);
		field_set_text(json, "key", *signature->key ? signature->key : NULL);
		field_set_text(json, "signer",
			       signature->state == SIGNING_TRUSTED ? signature->signer : NULL);
	}
	print_json(json);
}

static void print_pack(const struct verification *found)
{
	const struct signature *signature = &found->signature;

	if (*field_text(found->manifest, "commit"))
		print_line("commit     %s", field_text(found->manifest, "commit"));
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

static void print_intact(const struct verification *found, const char *summary)
{
	const struct chain *chain = &found->chain;

	print_line("result     it %s", summary);
	print_line("intact     %jd events, the recording, and %zu saved file%s",
		   (intmax_t)chain->events, found->blobs, plural(found->blobs));
	print_line("hash       %s", chain->head.hex);
	if (chain->found)
		print_line("matches    your hash is that of event %jd, and %jd later event%s not "
			   "covered by it",
			   (intmax_t)chain->found, (intmax_t)(chain->events - chain->found),
			   chain->events - chain->found == 1 ? " is" : "s are");
	if (found->manifest)
		print_pack(found);
	for (size_t i = 0; i < found->remarks.count; i++)
		print_line("note       %s", found->remarks.items[i]);
	if (!chain->found && found->signature.state != SIGNING_TRUSTED)
		print_line("note       authenticity was not checked; pass --hash HASH%s",
			   found->manifest ? " or --signers FILE" : "");
}

static int verify(struct invocation *call, struct error *err)
{
	scoped_verification found = { .chain.sought = cli_value(call, "hash"),
				      .signers = cli_value(call, "signers") };
	scoped_free char *summary = NULL;

	if (cli_flag(call, "hash") && !hash_is_digest(cli_value(call, "hash")))
		return cli_usage_error(
			call, err, "--hash takes the 64 hex digits that a run prints as it ends");
	if (cli_flag(call, "signers") && !cli_names_pack(call))
		return cli_usage_error(call, err,
				       "only a pack has a signature; name one with -s ./FILE");
	if (cli_names_pack(call) ? verify_pack_file(&found, cli_value(call, "session"), err) < 0
				 : cli_open_session(call, false, err) < 0 ||
					   verify_session(&found, call->session, err) < 0)
		return -1;
	summary = verification_summary(&found);
	if (cli_flag(call, "json"))
		print_verification_as_json(&found, summary);
	else if (found.problem)
		print_line("FAILED     it %s", summary);
	else
		print_intact(&found, summary);
	return found.problem ? EXIT_FAILURE : 0;
}

const struct subcommand command_verify = {
	.name = "verify",
	.summary = "Check that a session or a pack is unmodified",
	.details = "It names the first modified event or file, and then exits 1.",
	.options = OPTIONS(
		{ "hash", 0, "HASH", "the journal must have this hash, which a run printed" },
		{ "signers", 0, "FILE", "a pack must be signed by one of these SSH keys" },
		OPTION_JSON),
	.flags = READS_PACK,
	.run = verify,
};
